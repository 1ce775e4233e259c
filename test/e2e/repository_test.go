//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

const publisher = "publisher"

// chartServer holds the greeter chart behind a password.
type chartServer struct {
	url   string
	mount func(password string) // writes the sidecar's credentials, as the operator would
}

// TestPrivateRepositories has no parallel parts, as the sidecar has one set of credentials.
func TestPrivateRepositories(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(r *release, archive, password string) chartServer{
		"http": startHelmRepository, "oci": startRegistry,
	} {
		t.Run(name, func(t *testing.T) {
			r, password, wrong := releaseOf(t, "published"), rand.Text(), rand.Text()
			folder := t.TempDir()
			r.helmTool("package", "greeter", "--destination", folder)
			server := start(r, filepath.Join(folder, "greeter-1.2.3.tgz"), password)
			r.write("chart/Chart.yaml", fmt.Sprintf(
				"{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: greeter, version: ^1.0.0, repository: %q}]}", server.url))
			r.commit()

			app := r.application(nil)
			dependent := app.spec.Source
			pulled := r.pluginSource(parameters{
				"chart": "greeter", "chart-repo": server.url, "chart-version": "1.2.3", "values-files": "[production.yaml]",
			})
			pulled.Path = "deploy"

			server.mount(wrong)
			for _, app.spec.Source = range []*source{dependent, pulled} {
				err := app.deploy()
				wantError(t, err, server.url)
				wantNoSecret(t, "the error", err.Error(), wrong)
				wantNoSecret(t, "the error", err.Error(), publisher+":"+wrong)
				wantNoSecret(t, "the sidecar's log", shared.sidecar.output(), wrong)
			}

			server.mount(password)
			app.wantGreeting(dependent, "parent")
			app.wantGreeting(pulled, "git")
		})
	}
}

func (a *application) wantGreeting(from *source, want string) {
	a.t.Helper()
	a.spec.Source = from
	a.commit() // Argo CD caches repeated failures for a commit
	must(a.t, a.deploy())
	a.wantLeft(nil, inventory{"ConfigMap/greeting": "created from=" + want + " version=1.2.3"})
}

// helmTool runs a Helm command that needs no cluster.
func (r *release) helmTool(args ...string) {
	r.t.Helper()
	_, err := shared.run(command{path: shared.tools.path("helm"), args: args, dir: r.repository})
	must(r.t, err)
}

func startHelmRepository(r *release, archive, password string) chartServer {
	folder := filepath.Dir(archive)
	r.helmTool("repo", "index", folder)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, given, _ := request.BasicAuth(); user != publisher || given != password {
			http.Error(w, "wrong password "+given, http.StatusUnauthorized) // a careless server echoes it
			return
		}
		http.FileServer(http.Dir(folder)).ServeHTTP(w, request)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{shared.certificate}}
	server.StartTLS()
	r.t.Cleanup(server.Close)
	return chartServer{server.URL, func(password string) {
		must(r.t, writeFile(shared.path("mounted", "repositories.yaml"), fmt.Sprintf(
			"repositories: [{name: private, url: %q, username: %s, password: %q, caFile: %q}]",
			server.URL, publisher, password, shared.certificateFile())))
	}}
}

func startRegistry(r *release, archive, password string) chartServer {
	t, folder, listen := r.t, r.t.TempDir(), newPort()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	must(t, writeFile(filepath.Join(folder, "htpasswd"), publisher+":"+string(hash)+"\n"))
	must(t, writeFile(filepath.Join(folder, "registry.yaml"), fmt.Sprintf(`
version: 0.1
http: {addr: %q}
storage: {filesystem: {rootdirectory: %q}}
auth: {htpasswd: {realm: e2e, path: htpasswd}}`, listen.address(), folder)))
	registry, err := shared.serve("docker-registry",
		command{path: "docker-registry", args: []string{"serve", "registry.yaml"}, dir: folder}, listen.accepts)
	must(t, err)
	t.Cleanup(registry.kill)

	url := "oci://" + listen.address() + "/charts"
	r.helmTool("push", archive, url, "--plain-http", "--username", publisher, "--password", password)
	return chartServer{url, func(password string) {
		must(t, writeFile(shared.path("mounted", "config.json"),
			fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, listen.address(), encode(publisher+":"+password))))
	}}
}
