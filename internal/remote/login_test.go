package remote

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func setLogin(t *testing.T, url, secret, more string) {
	t.Helper()
	configure(t, "HELM_REPOSITORY_CONFIG", fmt.Sprintf("repositories: [{name: team, url: %q, username: ci, password: %q, %s}]", url, secret, more))
}

func TestPasswords(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		s.private = true
		setLogin(t, repository, password, "")
		wantChart(t, "", repository, "1.0.0", "1.0.0")

		// The chart is cached now, but only for that login.
		setLogin(t, repository, "s3cret-typo", "")
		wantError(t, chartError(t, "", repository, "1.0.0"), repository, "401", "check the login")
		setLogin(t, repository+"-other", password, "")
		wantError(t, chartError(t, "", repository, "1.0.0"), repository, "401")

		inURL := func(secret string) string { return strings.Replace(repository, "://", "://ci:"+secret+"@", 1) }
		wantChart(t, "", inURL(password), "1.x", "1.0.0")
		for _, secret := range []string{"s3cret-typo", "s3cret/typo", "s3cret#typo", "s3cret%typo", "a@s3cret"} {
			wantError(t, chartError(t, "", inURL(secret), "1.0.0"), repository)
		}
	})
}

func TestRegistryConfig(t *testing.T) {
	isolate(t)
	s := newServer(t)
	s.publish(t, "1.0.0")
	s.private = true
	setAuth := func(auth string) {
		configure(t, "HELM_REGISTRY_CONFIG", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host(), base64.StdEncoding.EncodeToString([]byte(auth))))
	}
	setAuth("ci:" + password)
	wantChart(t, "", s.host()+"/charts", "1.0.0", "1.0.0")
	t.Setenv("DOCKER_CONFIG", filepath.Dir(os.Getenv("HELM_REGISTRY_CONFIG")))
	if err := os.Rename(os.Getenv("HELM_REGISTRY_CONFIG"), os.Getenv("HELM_REGISTRY_CONFIG")+".json"); err != nil {
		t.Fatal(err)
	}
	wantChart(t, "", s.host()+"/charts", "1.x", "1.0.0")
	setAuth(password)
	wantError(t, chartError(t, "", s.host()+"/charts", "1.0.0"), "no usable login")
}

func TestMalformedLoginFile(t *testing.T) {
	isolate(t)
	configure(t, "HELM_REPOSITORY_CONFIG", "repositories:\n- password: *"+password)
	wantError(t, chartError(t, "", "@team", "1.0.0"), "not a valid repositories.yaml")
}

func TestLoginStaysWithItsHost(t *testing.T) {
	for _, test := range []struct {
		name, setting        string
		redirect, wantPassed bool
	}{
		{name: "index points elsewhere"},
		{name: "redirect", redirect: true},
		{name: "redirect with pass_credentials_all", redirect: true, setting: "pass_credentials_all: true", wantPassed: true},
		{name: "pass_credentials_all", setting: "pass_credentials_all: true", wantPassed: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			isolate(t)
			s, storage := newServer(t), newServer(t)
			s.private = true
			s.publish(t, "1.0.0")
			storage.publish(t, "1.0.0")
			const file = "/charts/shop-1.0.0.tgz"
			if test.redirect {
				s.moved[file] = storage.URL + file
			} else {
				s.files["/charts/index.yaml"] = indexOf(entryOf("1.0.0", storage.URL+file))
			}
			setLogin(t, s.URL, password, test.setting)
			wantChart(t, "", s.URL+"/charts", "1.0.0", "1.0.0")
			if storage.requests[file] != 1 || storage.sawLogin != test.wantPassed {
				t.Errorf("the other host had %d requests, with a login: %t", storage.requests[file], storage.sawLogin)
			}
		})
	}
}

func TestLoginFollowsARedirectToHTTPS(t *testing.T) {
	from := &url.URL{Scheme: schemeHTTP, Host: "charts.invalid"}
	secure, elsewhere := &url.URL{Scheme: schemeHTTPS, Host: from.Host}, &url.URL{Scheme: schemeHTTPS, Host: "files." + from.Host}
	if !sameServer(from, secure) || sameServer(secure, from) || sameServer(from, elsewhere) {
		t.Error("a login may follow a redirect up to HTTPS, and neither down nor to another host")
	}
}

func TestCertificates(t *testing.T) {
	s := unstartedServer(t)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.StartTLS()
	s.publish(t, "1.0.0")
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	writeFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	writeFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	for _, repository := range []string{s.URL + "/charts", "oci://" + s.host() + "/charts"} {
		isolate(t)
		set := func(settings string) {
			t.Setenv("HELM_REPOSITORY_CONFIG", writeFile(t, dir, "repositories.yaml", fmt.Sprintf("repositories: [{url: %q, %s}]", repository, settings)))
		}
		wantError(t, chartError(t, "", repository, "1.x"), "set caFile")
		set("caFile: key.pem")
		wantError(t, chartError(t, "", repository, "1.x"), "no PEM certificate")
		set("caFile: cert.pem")
		wantError(t, chartError(t, "", repository, "1.x"), repository)
		set("caFile: cert.pem, certFile: cert.pem, keyFile: key.pem")
		wantChart(t, "", repository, "1.x", "1.0.0")
		set("insecure_skip_tls_verify: true, certFile: cert.pem, keyFile: key.pem")
		wantChart(t, "", repository, "1.x", "1.0.0")
	}
}
