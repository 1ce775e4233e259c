package plugin

import (
	"path"
	"strings"
	"testing"
)

// renamed makes a second Application for the same release, and has the site ask for that one.
func (s *site) renamed(project string) {
	s.Put(path.Dir(appPath)+"/store", `{metadata: {namespace: argocd, uid: two, creationTimestamp: "2025-03-01T00:00:00Z"},
		spec: {project: `+project+`, destination: `+destination+`,
		source: {repoURL: repo, path: shop, plugin: {name: helm-lifecycle, parameters: [{name: release-name, string: shop}]}}}}`)
	s.request.App, s.request.Values = "store", "replicas: 2"
}

func TestARenamedApplicationCarriesItsReleaseOn(t *testing.T) {
	s := newSite(t)
	installed := s.deploy()
	s.generate()
	s.renamed("default")
	s.request.Reinstall = "of another Application's past"
	s.wantError("another Application has this release", "remove its finalizers")

	s.Remove(appPath)

	upgrade := s.generate()
	s.wantJobs(upgrade, "migrate-2")
	equal(t, upgrade.password(), installed.password())
	equal(t, upgrade.text("shop-key"), "")
	states, err := s.store().States(t.Context(), "")
	must(t, err)
	equal(t, len(states), 1)
}

func TestGeneratedValuesNeverPassToAnotherProject(t *testing.T) {
	s := newSite(t)
	s.deploy()
	s.generate()
	s.renamed("other")
	s.Remove(appPath)
	s.wantError("running before the plugin held it", "adopt store")
}

func TestTheHydratorIsRefused(t *testing.T) {
	s := newSite(t)
	s.Put(appPath, `{spec: {source: null, sourceHydrator: {drySource: `+pluginSource+`}}}`)
	s.wantError("would commit generated Secrets to Git", "spec.source")
}

func TestAnUnsyncedRevisionFollowsItsLookups(t *testing.T) {
	s := newSite(t)
	s.Refuse(homePath, 0)
	s.deploy()
	s.Put(homePath+"secrets/shop-database", runningSecret)
	s.request.Values = "replicas: 2"
	equal(t, s.generate().password(), "running")

	s.Put(homePath+"secrets/shop-database", `{data: {password: cm90YXRlZA==}}`)
	equal(t, s.deploy().password(), "rotated")

	s.Put(homePath+"secrets/shop-database", runningSecret)
	equal(t, s.generate().password(), "rotated") // a deployed revision is rendered once
}

func TestAdoptCopiesWhatTheChartLooksUp(t *testing.T) {
	s := newSite(t)
	s.write("templates/kept.yaml", `{{ if not (lookup "v1" "Secret" "sales" "kept") }}
{apiVersion: v1, kind: Secret, metadata: {name: kept}, stringData: {v: {{ randAlphaNum 9 | quote }}}}{{ end }}`)
	s.Put(homePath+"secrets/kept", runningSecret)
	s.Put(homePath+"secrets/shop-database", runningSecret)
	live := []map[string]string{{"version": "v1", "kind": "Secret", "namespace": "sales", "name": "shop-database", "status": "Synced"}}
	s.status(`{repoURL: repo, path: shop}`, live, live)

	_, err := s.adopt(false) // before any render, so that nothing has asked for the Secret yet
	must(t, err)
	s.wantError("Secret sales/kept", "adopt shop")
	_, err = s.adopt(false)
	must(t, err)

	for _, values := range []string{"replicas: 2", "replicas: 3"} {
		s.request.Values = values
		equal(t, s.deploy().text("kept"), "")
	}
}

func TestOwnResourcesBearHelmsMarks(t *testing.T) {
	for _, live := range []bool{false, true} {
		s := newSite(t)
		s.deploy()
		if live {
			s.Refuse(homePath, 0)
			s.Put(homePath+"secrets/shop-database", runningSecret)
			s.Put(homePath+"secrets/shop-key", runningSecret)
		}
		s.write("templates/found.yaml", `{apiVersion: v1, kind: Found, metadata: {name: found}, marks: "
{{- range list "shop-database" "shop-key" }}{{ with (lookup "v1" "Secret" "sales" .).metadata }}[
{{- dig "labels" "app.kubernetes.io/managed-by" "" . }} {{ dig "annotations" "meta.helm.sh/release-name" "" . }} {{ dig "annotations" "meta.helm.sh/release-namespace" "" . }}]
{{- end }}{{ end }}"}`)
		if found := s.generate().text("found"); !strings.Contains(found, "[Helm shop sales][  ]") {
			t.Errorf("live %t: Helm marks resources, and no hooks: %s", live, found)
		}
	}
}
