package plugin

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const runningSecret = `{apiVersion: v1, kind: Secret, metadata: {namespace: sales}, data: {password: cnVubmluZw==}}`

// adopt reads the destination with rights that generate does not have.
func (s *site) adopt(force bool) (Adopted, error) {
	s.Refuse(homePath, 0)
	defer s.Refuse(homePath, 403)
	return Adoption{Store: s.store(), App: s.application(), Destination: s.Client, Force: force}.Run(s.t.Context())
}

func (s *site) describe() string {
	releases, err := Describe(s.t.Context(), s.store(), s.application())
	must(s.t, err)
	parts := []string{fmt.Sprint("next ", releases[0].Next.Event, " ", releases[0].Next.Revision)}
	for _, r := range releases[0].Revisions {
		parts = append(parts, fmt.Sprint(r.Number, " ", r.Operation, " ", r.State))
	}
	return strings.Join(parts, ", ")
}

func TestAdoptFromNativeArgoCD(t *testing.T) {
	s := newSite(t)
	s.write("templates/strict.yaml", `{{ if not (lookup "v1" "Secret" "sales" "shop-database") }}{{ fail "no password" }}{{ end }}`)
	live := []map[string]string{{"version": "v1", "kind": "Secret", "namespace": "sales", "name": "shop-database", "status": "Synced"}}
	s.status(`{repoURL: repo, path: shop}`, live, live)
	s.wantError("no password", "adopt shop")
	if _, err := s.adopt(false); err == nil || !strings.Contains(err.Error(), "nothing of the Application is running") {
		t.Fatal(err)
	}

	s.Put(homePath+"secrets/shop-database", runningSecret)
	adopted, err := s.adopt(false)
	must(t, err)
	equal(t, adopted, Adopted{Release: "shop", Revision: 1, Copied: 1})
	equal(t, s.describe(), "next upgrade 2, 1 adopted deployed")
	equal(t, s.Get(appPath).GetAnnotations()["argocd.argoproj.io/refresh"], "hard")
	equal(t, s.deploy().password(), "running")
	equal(t, s.describe(), "next upgrade 2, 1 adopted superseded, 2 upgrade deployed")

	if _, err := s.adopt(false); err == nil || !strings.Contains(err.Error(), "nothing to adopt") {
		t.Fatal(err)
	}
	_, err = s.adopt(true)
	must(t, err)
	s.wantJobs(s.generate(), "migrate-3")
}

func TestAdoptFromTheHelmCLI(t *testing.T) {
	s := newSite(t)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(t, json.NewEncoder(w).Encode(map[string]string{"manifest": "{apiVersion: v1, kind: Secret, metadata: {name: shop-database}}"}))
	must(t, w.Close())
	encode := base64.StdEncoding.EncodeToString
	s.Put(homePath+"secrets/release.v7", fmt.Sprintf(`{metadata: {labels: {owner: helm, name: shop, version: "7"}}, data: {release: %q}}`,
		encode([]byte(encode(packed.Bytes())))))
	s.Put(homePath+"secrets/shop-database", runningSecret)

	_, err := s.adopt(false)
	must(t, err)

	upgrade := s.generate()
	s.wantJobs(upgrade, "migrate-8")
	equal(t, upgrade.password(), "running")
	equal(t, upgrade.text("shop-key"), "")
}

func TestAdoptRevision(t *testing.T) {
	s := newSite(t)
	s.request.AdoptRevision = 41
	s.wantError("Secret sales/shop-database", "adopt shop")
	s.write(".helmignore", "password.yaml")
	upgrade := s.deploy()
	s.wantJobs(upgrade, "migrate-42")
	equal(t, upgrade.text("shop-key"), "")
	s.request.AdoptRevision = 0
	s.wantJobs(s.generate(), "migrate-42")
}
