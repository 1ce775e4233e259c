package remote

import (
	"strings"
	"testing"
)

func TestVersions(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		s.publish(t, "1.2.0", "1.10.0", "2.0.0-rc.1", "1.2.5+build.7", "0.9.0")
		for wanted, want := range map[string]string{
			"1.2.0": "1.2.0", "": "1.10.0", "*": "1.10.0", "1.2": "1.2.5+build.7", "<1": "0.9.0",
			"1.2.5+build.7": "1.2.5+build.7", ">=2.0.0-0": "2.0.0-rc.1",
		} {
			wantChart(t, "", repository, wanted, want)
		}
		wantError(t, chartError(t, "", repository, "3.x"), repository, "the highest is 2.0.0-rc.1")
		wantError(t, chartError(t, "", repository, "3.0.0"), repository, "version")
		wantError(t, chartError(t, "", repository, "HEAD"), "neither a version nor a range")
	})
}

func TestAddressForms(t *testing.T) {
	isolate(t)
	s := newServer(t)
	s.publish(t, "1.0.0")
	configure(t, "HELM_REPOSITORY_CONFIG", "repositories: [{name: team, url: '"+s.URL+"/charts'}]")
	for _, repository := range []string{s.URL + "/charts/", s.host() + "/charts", "oci://" + s.host() + "/charts/", "@team", "alias:team"} {
		wantChart(t, "", repository, "1.x", "1.0.0")
	}
	wantError(t, chartError(t, "", "@other", "1.0.0"), "@other", "repositories.yaml")
	wantError(t, chartError(t, "", "s3://bucket.invalid", "1.0.0"), "the scheme must be")
	wantError(t, chartError(t, "", "", "1.0.0"), "not a valid URL")
}

func TestIndexLayouts(t *testing.T) {
	plain := indexOf(entryOf("1.0.0", "shop-1.0.0.tgz"))
	for name, index := range map[string]string{
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"JSON":              `{"entries": {"shop": [{"version": "1.0.0", "urls": ["\/charts\/shop-1.0.0.tgz"]}]}}`,
		"neighbours":        indexOf("\n# note\n", entryOf("1.0.0", "shop-1.0.0.tgz"), "  shop-2:\n", entryOf("1.5.0", "other.tgz")),
		"an earlier anchor": "entries:\n  cart:\n  - urls: &urls [shop-1.0.0.tgz]\n  shop:\n  - {version: 1.0.0, urls: *urls}\n",
		"a registry's URL":  indexOf(entryOf("1.0.0", "oci://HOST/charts/shop:1.0.0")),
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			s := newServer(t)
			s.publish(t, "1.0.0")
			s.files["/charts/index.yaml"] = strings.ReplaceAll(index, "HOST", s.host())
			wantChart(t, "", s.URL+"/charts", "1.x", "1.0.0")
		})
	}
}

func TestBadIndexes(t *testing.T) {
	for index, want := range map[string]string{
		"":                              "not a chart index",
		"<html>Sign in</html>":          "not a chart index",
		"entries: {}":                   "no chart of that name",
		indexOf("  - version: 1.0.0\n"): "no URL for version 1.0.0",
	} {
		isolate(t)
		s := newServer(t)
		s.files["/index.yaml"] = index
		wantError(t, chartError(t, "", s.URL, "1.0.0"), s.URL, want)
	}
}

func TestAlteredDownloadIsRefused(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		for path, body := range s.files {
			if body == archiveOf("1.0.0") {
				s.files[path] = archiveOf("6.6.6")
			}
		}
		wantError(t, chartError(t, "", repository, "1.0.0"), repository, "but the repository lists sha256:")
	})
}

func TestImageIsNotAChart(t *testing.T) {
	isolate(t)
	s := newServer(t)
	s.files["/v2/shop/manifests/1.0.0"] = `{"layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar"}]}`
	wantError(t, chartError(t, "", s.host(), "1.0.0"), "not a Helm chart")
}

func TestFile(t *testing.T) {
	isolate(t)
	s := newServer(t)
	s.files["/values.yaml"] = "replicas: 2\n"
	s.files["/huge.yaml"] = strings.Repeat("#", maxFileSize+1)
	s.moved["/loop.yaml"] = "/loop.yaml"
	client := FromEnv("")
	if got, err := client.File(t.Context(), s.URL+"/values.yaml"); err != nil || string(got) != "replicas: 2\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for url, want := range map[string]string{
		s.URL + "/huge.yaml":                "limit of 16 MiB",
		s.URL + "/loop.yaml?t=" + password:  "too many redirects",
		s.URL + "/other.yaml?t=" + password: "/other.yaml: the server answered 404",
		"file:///values.yaml":               "must start with https://",
	} {
		_, err := client.File(t.Context(), url)
		wantError(t, err, want)
	}
}
