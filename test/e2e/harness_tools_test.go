//go:build e2e

package e2e

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	repositoryRoot = "../.."
	productName    = "argocd-helm-lifecycle"
)

// condaPackages pins the programs that the suite runs. E2E_ARGOCD names another Argo CD.
var condaPackages = []string{
	"kubernetes-server=1.34.3",
	"etcd=3.4.16",
	"redis-server=8.8.0",
	"argocd-cli=" + strings.TrimPrefix(cmp.Or(os.Getenv("E2E_ARGOCD"), "3.4.3"), "v"),
	"kubernetes-helm=3.19.0",
}

var programs = []string{"kube-apiserver", "kube-controller-manager", "etcd", "redis-server", "argocd", "helm"}

// toolbox says where the programs are.
type toolbox struct {
	bin     string // the folder that holds programs
	product string // the binary under test
}

func (b toolbox) path(program string) string { return filepath.Join(b.bin, program) }

func (b toolbox) has(programs []string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(b.path(program)); err != nil {
			return err
		}
	}
	return nil
}

func findTools() (toolbox, error) {
	product, err := filepath.Abs(cmp.Or(os.Getenv("E2E_BINARY"), filepath.Join(repositoryRoot, "bin", productName)))
	if err != nil {
		return toolbox{}, err
	}
	if _, err := exec.LookPath(product); err != nil {
		return toolbox{}, fmt.Errorf("run `make build`, or set E2E_BINARY: %w", err)
	}
	bin := os.Getenv("E2E_TOOLS")
	if bin == "" {
		bin, err = installTools(condaPackages, programs)
	} else {
		bin, err = filepath.Abs(bin)
	}
	if err != nil {
		return toolbox{}, err
	}
	tools := toolbox{bin: bin, product: product}
	if err := tools.has(programs); err != nil {
		return toolbox{}, fmt.Errorf("%s must hold %s: %w", bin, strings.Join(programs, ", "), err)
	}
	return tools, nil
}

// installTools keeps one environment for each set of pins.
func installTools(packages, programs []string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	pins := sha256.Sum256([]byte(strings.Join(packages, " ")))
	prefix := filepath.Join(cache, productName, fmt.Sprintf("e2e-%x", pins[:4]))
	tools := toolbox{bin: filepath.Join(prefix, "bin")}
	if tools.has(programs) == nil {
		return tools.bin, nil
	}
	fmt.Println("installing", strings.Join(packages, " "), "into", prefix)
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
	if out, err := exec.Command("micromamba", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("install micromamba, or name a folder of programs in E2E_TOOLS: %w\n%s", err, out)
	}
	return tools.bin, nil
}
