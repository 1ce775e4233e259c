//go:build e2e

// Package conda installs the pinned programs that end-to-end tests run.
package conda

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Install returns the folder that holds programs. It keeps one environment for each set of pins.
func Install(packages, programs []string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	pins := sha256.Sum256([]byte(strings.Join(packages, " ")))
	prefix := filepath.Join(cache, "argocd-helm-lifecycle", fmt.Sprintf("e2e-%x", pins[:4]))
	bin := filepath.Join(prefix, "bin")
	missing := func(program string) bool {
		_, err := exec.LookPath(filepath.Join(bin, program))
		return err != nil
	}
	if !slices.ContainsFunc(programs, missing) {
		return bin, nil
	}
	fmt.Println("installing", strings.Join(packages, " "), "into", prefix)
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
	if out, err := exec.Command("micromamba", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("install micromamba, or name a folder of programs in E2E_TOOLS: %w\n%s", err, out)
	}
	return bin, nil
}
