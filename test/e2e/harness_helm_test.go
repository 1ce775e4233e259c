//go:build e2e

package e2e

import "path/filepath"

// helmRelease deploys a release with the Helm CLI.
type helmRelease struct {
	*release
	parameters parameters
}

func (h helmRelease) helm(args ...string) error {
	_, err := shared.run(command{
		path: shared.tools.path("helm"),
		args: append(args, "--namespace", h.namespace, "--timeout", patience.String()),
		env:  []string{"KUBECONFIG=" + shared.adminKubeconfig()},
	})
	return err
}

// deploy honours the two parameters that have a counterpart in the CLI.
func (h helmRelease) deploy() error {
	args := []string{"upgrade", "--install", releaseName, filepath.Join(h.repository, "chart")}
	if h.parameters["wait"] == "true" {
		args = append(args, "--wait")
	}
	if err := h.helm(args...); err != nil || h.parameters["tests"] != "true" {
		return err
	}
	return h.helm("test", releaseName)
}

func (h helmRelease) uninstall() error { return h.helm("uninstall", releaseName) }
