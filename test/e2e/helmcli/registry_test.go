//go:build e2e

package helmcli

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// startRegistry returns the address of a real registry, behind a proxy that
// answers as many requests as failures says with a passing error.
func startRegistry(t *testing.T, failures *atomic.Int32) string {
	socket := filepath.Join(t.TempDir(), "s")
	dir := write(t, map[string]string{"registry.yaml": fmt.Sprintf("{version: 0.1, http: {net: unix, addr: %q}, storage: {inmemory: {}}}", socket)})
	registry := exec.CommandContext(t.Context(), "docker-registry", "serve", filepath.Join(dir, "registry.yaml"))
	must(t, registry.Start())
	t.Cleanup(func() { _ = registry.Wait() }) // the test's context has ended it
	dial := func(string, string) (connection net.Conn, err error) {
		for range 300 {
			connection, err = net.Dial("unix", socket)
			if err == nil {
				break
			}
			time.Sleep(100 * time.Millisecond) // it is still starting
		}
		return connection, err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "registry.invalid"})
	proxy.Transport = &http.Transport{Dial: dial}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

func TestRegistryReferencesPullAsUnderHelm(t *testing.T) {
	forEachEngine(t, func(t *testing.T, p pair) {
		var failures atomic.Int32
		repository := "oci://" + startRegistry(t, &failures) + "/charts"
		dir := write(t, map[string]string{
			"Chart.yaml":       "{apiVersion: v2, name: shop, version: 0.0.0}",
			"templates/a.yaml": `{apiVersion: v1, kind: Shop, version: "{{ .Chart.Version }}"}`,
		})
		digests, archives := map[string]string{}, t.TempDir()
		for _, version := range []string{"1.0.0", "1.2.0+build.7", "2.0.0-rc.1"} {
			_, err := run(p.helm, "package", dir, "--version", version, "--destination", archives)
			must(t, err)
			out, err := exec.Command(p.helm, "push", filepath.Join(archives, "shop-"+version+".tgz"), repository, "--plain-http").CombinedOutput()
			must(t, err)
			digests[version] = regexp.MustCompile(`sha256:\w+`).FindString(string(out))
		}
		first := digests["1.0.0"]
		for reference, want := range map[string]string{
			"shop": "1.2.0+build.7", "shop --version ~1.0": "1.0.0", "shop --version 1.2.0+build.7": "1.2.0+build.7", "shop --version >0.0.0-0": "2.0.0-rc.1",
			"shop:1.0.0": "1.0.0", "shop@" + first: "1.0.0", "shop:1.0.0@" + first: "1.0.0", "shop@" + first + " --version 1.0.0": "1.0.0",
			"shop@" + first + " --version 2.0.0-rc.1": "", "shop --version 3.0.0": "", "cart": "",
		} {
			args := append(strings.Fields(repository+"/"+reference), "--plain-http")
			theirs, helmErr := p.template(args...)
			failures.Store(1)
			ours, err := p.render(args...)
			failures.Store(0)
			version := regexp.MustCompile(`version: "(.*)"`)
			for who, out := range map[string]string{"Helm": theirs, "render": ours} {
				if got := append(version.FindStringSubmatch(out), "", "")[1]; got != want {
					t.Errorf("%s: %s pulled %q, want %q\nHelm: %v\nrender: %v", reference, who, got, want, helmErr, err)
				}
			}
		}
	})
}

func TestRepositoryReferencesPullAsUnderHelm(t *testing.T) {
	forEachEngine(t, func(t *testing.T, p pair) {
		dir := write(t, map[string]string{
			"Chart.yaml":       "{apiVersion: v2, name: shop, version: 0.0.0}",
			"templates/a.yaml": `{apiVersion: v1, kind: Shop, version: "{{ .Chart.Version }}"}`,
		})
		site := t.TempDir()
		server := httptest.NewServer(http.FileServer(http.Dir(site)))
		defer server.Close()
		for _, args := range [][]string{
			{"package", dir, "--version", "1.0.0", "--destination", site}, {"package", dir, "--version", "1.1.0", "--destination", site},
			{"repo", "index", site}, {"repo", "add", "team", server.URL},
		} {
			_, err := run(p.helm, args...)
			must(t, err)
		}
		for reference, exists := range map[string]bool{
			"team/shop": true, "team/shop --version 1.0.0": true, "shop --version ~1.0 --repo URL": true,
			"URL/shop-1.0.0.tgz": true, "URL/shop-1.0.0.tgz?token=a/b": true, "URL/shop-3.0.0.tgz": false, "other/shop": false,
		} {
			if p.agree(t, reference, strings.Fields(strings.ReplaceAll(reference, "URL", server.URL))...) != exists {
				t.Errorf("%s: want found to be %t", reference, exists)
			}
		}
	})
}
