//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	argoNamespace = "argocd"
	teamNamespace = "team" // Argo CD also takes Applications from here
	localServer   = "https://kubernetes.default.svc"
)

func (c *cluster) startArgoCD() error {
	settings, err := os.ReadFile(filepath.Join("testdata", "cluster", "argocd.yaml"))
	if err != nil {
		return err
	}
	if err := c.api.apply(argoNamespace, string(settings)); err != nil {
		return err
	}
	if err := c.correctCRDHealth(); err != nil {
		return err
	}
	c.redisPort, c.argoPort = newPort(), newPort()
	if err := c.startRedis(); err != nil {
		return err
	}
	repoServer, controllerMetrics, nowhere := newPort(), newPort(), newPort()
	_, err = c.serve("argocd-repo-server", c.argoComponent("argocd-repo-server",
		"--address="+loopback, "--port="+repoServer.String(), "--disable-tls",
		"--metrics-address="+loopback, "--metrics-port="+newPort().String(),
	), repoServer.accepts)
	if err != nil {
		return err
	}
	client := []string{"--repo-server=" + repoServer.address(), "--repo-server-plaintext", "--application-namespaces=" + teamNamespace}
	_, err = c.serve("argocd-server", c.argoComponent("argocd-server", append(client,
		"--address="+loopback, "--port="+c.argoPort.String(), "--insecure", "--disable-auth",
		"--metrics-address="+loopback, "--metrics-port="+newPort().String(), "--dex-server="+nowhere.address(),
	)...), c.argoPort.healthy)
	if err != nil {
		return err
	}
	_, err = c.serve("argocd-application-controller", c.argoComponent("argocd-application-controller", append(client,
		"--metrics-port="+controllerMetrics.String(), "--commit-server="+nowhere.address(),
	)...), controllerMetrics.accepts)
	return err
}

// correctCRDHealth does as the manual says for this version of Argo CD.
func (c *cluster) correctCRDHealth() error {
	sample, err := os.ReadFile(filepath.Join(repositoryRoot, "manifests", "samples", "crd-health.yaml"))
	if err != nil {
		return err
	}
	patch, err := yaml.ToJSON(sample)
	if err != nil {
		return err
	}
	_, err = c.api.CoreV1().ConfigMaps(argoNamespace).Patch(context.Background(), "argocd-cm", types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// argoComponent runs the argocd binary as one of its servers.
func (c *cluster) argoComponent(name string, args ...string) command {
	return command{path: c.tools.path("argocd"), args: args, env: []string{
		"ARGOCD_BINARY_NAME=" + name,
		"ARGOCD_PLUGINSOCKFILEPATH=" + c.path("sockets"),
		"ARGOCD_GPG_ENABLED=false",
		"ARGOCD_FAKE_IN_CLUSTER=true", // reach localServer through KUBECONFIG
		"ARGOCD_SYNC_WAVE_DELAY=" + waveDelay(),
		"ARGOCD_CLUSTER_CACHE_BATCH_EVENTS_PROCESSING=false", // the manual asks for this, for delete hooks
		"KUBECONFIG=" + c.adminKubeconfig(),
		"REDIS_SERVER=" + c.redisPort.address(),
	}}
}

// waveDelay is Argo CD's default in benchmarks alone.
func waveDelay() string {
	if flag.Lookup("test.bench").Value.String() != "" {
		return "2"
	}
	return "0"
}

// startRedis starts Argo CD's cache, empty.
func (c *cluster) startRedis() (err error) {
	c.redis, err = c.serve("redis", c.redisServer("--port", c.redisPort.String()), c.redisPort.accepts)
	return err
}

func (c *cluster) redisServer(args ...string) command {
	return command{path: c.tools.path("redis-server"), args: append(args, "--bind", loopback, "--save", "")}
}

// argocd runs the argocd CLI against argocd-server.
func (c *cluster) argocd(args ...string) (string, error) {
	return c.run(command{path: c.tools.path("argocd"), args: append(args, "--server", c.argoPort.address(), "--plaintext")})
}

// manifests returns what the repo-server gives for an Application, from its cache if it can.
func (c *cluster) manifests(name string) (string, error) {
	body, err := fetch(c.argoPort, "/api/v1/applications/"+name+"/manifests")
	if err != nil {
		return "", err
	}
	var reply struct{ Manifests []string }
	err = json.Unmarshal([]byte(body), &reply)
	return strings.Join(reply.Manifests, "\n---\n"), err
}
