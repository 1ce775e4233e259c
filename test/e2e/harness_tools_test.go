//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"argocd-helm-lifecycle/test/e2e/conda"
)

const (
	repositoryRoot = "../.."
	productName    = "argocd-helm-lifecycle"
)

// condaPackages pins the programs that the suite runs. E2E_ARGOCD names another Argo CD.
var condaPackages = []string{
	"kubernetes-server=1.34.3",
	"kubernetes-client=1.34.3",
	"etcd=3.4.16",
	"redis-server=8.8.0",
	"argocd-cli=" + strings.TrimPrefix(cmp.Or(os.Getenv("E2E_ARGOCD"), "3.4.3"), "v"),
	"kubernetes-helm=3.19.0",
}

var programs = []string{"kube-apiserver", "kube-controller-manager", "kubectl", "etcd", "redis-server", "argocd", "helm"}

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
		bin, err = conda.Install(condaPackages, programs)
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
