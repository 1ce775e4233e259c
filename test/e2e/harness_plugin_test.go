//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	pluginName     = "helm-lifecycle"
	watchName      = "helm-lifecycle-watch"
	pluginAccount  = "argocd-repo-server"
	storeNamespace = "helm-lifecycle"
	lookupAccount  = "lookup" // the user of the mounted kubeconfig, in namespace default
)

func (c *cluster) startPlugin() error {
	if err := c.writeAccountKubeconfig(c.pluginKubeconfig(), c.api.config.Host, argoNamespace, pluginAccount); err != nil {
		return err
	}
	if err := c.mountLookupKubeconfig(); err != nil {
		return err
	}
	if err := c.startSidecar(); err != nil {
		return err
	}
	c.watchPort = newPort()
	return c.startWatch()
}

func (c *cluster) startSidecar() error {
	root, err := filepath.Abs(repositoryRoot)
	if err != nil {
		return err
	}
	sidecar := c.argoComponent("argocd-cmp-server", "--config-dir-path="+root)
	sidecar.env = append(sidecar.env, c.sidecarSettings()...)
	return c.serveSidecar(sidecar)
}

// serveSidecar takes the place of a sidecar that the caller has ended.
func (c *cluster) serveSidecar(spec command) error {
	sidecar, err := c.serve("argocd-cmp-server", spec, func() error {
		connection, err := net.Dial("unix", c.path("sockets", pluginName+".sock"))
		if err != nil {
			return err
		}
		return connection.Close()
	})
	if err == nil {
		c.sidecar = sidecar
	}
	return err
}

// install applies manifests/component, which is where the plugin's rights come from.
func (c *cluster) install() error {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy // namespaces first
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join("testdata", "cluster"))
	if err != nil {
		return err
	}
	text, err := built.AsYaml()
	if err != nil {
		return err
	}
	return c.api.apply(argoNamespace, c.fillIn(text))
}

// fillIn completes testdata/cluster/workloads.yaml.
func (c *cluster) fillIn(text []byte) string {
	return strings.NewReplacer("ARGOCD_VERSION", "v"+c.argoVersion.String(), "REDIS_ADDRESS", c.redisPort.address()).Replace(string(text))
}

func (c *cluster) pluginKubeconfig() string { return c.path("plugin.kubeconfig") }

// sidecarSettings is the environment of the container that runs generate.
func (c *cluster) sidecarSettings() []string {
	return []string{
		"KUBECONFIG=" + c.pluginKubeconfig(),
		"HELM_LIFECYCLE_IMAGE=" + productImage,
		"HELM_LIFECYCLE_LOOKUP_KUBECONFIG=" + c.path("mounted", "kubeconfig"),
		"HELM_REPOSITORY_CONFIG=" + c.path("mounted", "repositories.yaml"),
		"HELM_REGISTRY_CONFIG=" + c.path("mounted", "config.json"),
	}
}

// remoteServer is the API server under another name, which makes it a remote
// cluster to Argo CD and to the plugin.
func (c *cluster) remoteServer() string {
	return strings.Replace(c.api.config.Host, loopback, "localhost", 1)
}

func (c *cluster) mountLookupKubeconfig() error {
	if err := c.api.apply("default", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+lookupAccount+"}}"); err != nil {
		return err
	}
	return c.writeAccountKubeconfig(c.path("mounted", "kubeconfig"), c.remoteServer(), "default", lookupAccount)
}

func (c *cluster) startWatch(args ...string) error {
	shipped, err := c.installedEnvironment(c.repoServerPod, watchName)
	if err != nil {
		return err
	}
	spec := c.watchCommand(c.watchPort, args...)
	spec.env = append(spec.env, shipped...)
	c.watch, err = c.serve("watch", spec, c.watchPort.healthy)
	return err
}

func (c *cluster) restartWatch(args ...string) error {
	c.watch.kill()
	return c.startWatch(args...)
}

func (c *cluster) watchCommand(listen port, args ...string) command {
	return command{
		path: c.tools.product,
		args: append([]string{"watch", "--listen", listen.address()}, args...),
		env:  []string{"KUBECONFIG=" + c.pluginKubeconfig()},
	}
}

// product runs one of the operator's commands, as the administrator.
func (c *cluster) product(args ...string) (string, error) {
	return c.run(command{path: c.tools.product, args: args, env: []string{"KUBECONFIG=" + c.adminKubeconfig()}})
}

// watchMetric returns a check that one of watch's gauges has a value.
func watchMetric(listen port, name string, want float64) func() error {
	return func() error {
		page, err := fetch(listen, "/metrics")
		if err != nil {
			return err
		}
		line := fmt.Sprintf("\nhelm_lifecycle_watch_%s %s\n", name, strconv.FormatFloat(want, 'g', -1, 64))
		if !strings.Contains(page, line) {
			return fmt.Errorf("watch does not report %s", strings.TrimSpace(line))
		}
		return nil
	}
}

// shippedManifest reads a file under manifests/.
func shippedManifest(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repositoryRoot, "manifests", name))
	must(t, err)
	return string(text)
}
