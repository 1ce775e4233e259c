//go:build e2e

// Package helmcli holds `render --raw` to the Helm CLI that each engine stands
// for. It needs `make build`, micromamba and docker-registry, and no cluster.
package helmcli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/helm/helm3"
	"argocd-helm-lifecycle/internal/helm/helm4"
	"argocd-helm-lifecycle/test/e2e/conda"
)

// pair is an engine's value of helm-version, and the path of its CLI.
type pair struct{ engine, helm string }

func forEachEngine(t *testing.T, test func(t *testing.T, p pair)) {
	for name, engine := range map[string]helm.Engine{"3": helm3.Engine{}, "4": helm4.Engine{}} {
		t.Run("helm"+name, func(t *testing.T) {
			bin, err := conda.Install([]string{"kubernetes-helm=" + strings.TrimPrefix(engine.Facts().Version, "v")}, []string{"helm"})
			must(t, err)
			for _, variable := range []string{"HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_LIFECYCLE_CACHE_DIR", "DOCKER_CONFIG"} {
				t.Setenv(variable, t.TempDir())
			}
			test(t, pair{engine: name, helm: filepath.Join(bin, "helm")})
		})
	}
}

func (p pair) template(args ...string) (string, error) {
	return run(p.helm, append([]string{"template", "--include-crds"}, args...)...)
}

func (p pair) render(args ...string) (string, error) {
	product := cmp.Or(os.Getenv("E2E_BINARY"), "../../../bin/argocd-helm-lifecycle")
	return run(product, append([]string{"render", "--raw", "--helm-version", p.engine}, args...)...)
}

func run(program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), nil
}

func write(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
