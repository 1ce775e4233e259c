package plugin

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	hookSettings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, data: {script: one}}`
	upgradeNotes = `{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}}}`
	expiringJob  = `{apiVersion: batch/v1, kind: Job, metadata: {name: init}, spec: {ttlSecondsAfterFinished: 5}}`
	folderCRD    = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gears.example.com}}`
)

func TestWhatARevisionHasMadeIsLeftAloneUntilTheNext(t *testing.T) {
	s := newSite(t)
	s.write("templates/extra.yaml", strings.Join([]string{hookSettings, upgradeNotes, expiringJob}, "\n---\n"))
	present := func(o output) string {
		var names []string
		for _, name := range []string{"settings", "notes", "init"} {
			if o.text(name) != "" {
				names = append(names, name)
			}
		}
		return strings.Join(names, " ")
	}
	equal(t, present(s.deploy()), "settings init")
	equal(t, present(s.deploy()), "notes")
	equal(t, present(s.deploy()), "")

	s.write("templates/other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")
	next := s.deploy()
	equal(t, present(next), "settings init")
	equal(t, strings.Contains(next.text("other"), "sync-wave"), false)
}

func TestAJobFromNativeArgoCDThatBecomesAPostHookIsNotHiddenByItsPruning(t *testing.T) {
	s := newSite(t)
	templates := filepath.Join(s.request.Tree.Dir, "templates")
	must(t, cmp.Or(os.RemoveAll(templates), os.Mkdir(templates, 0o700)))
	s.write("templates/extra.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: seed, annotations: {helm.sh/hook: post-upgrade}}}`)
	live := []map[string]string{{"group": "batch", "version": "v1", "kind": "Job", "namespace": "sales", "name": "seed", "status": "Synced"}}
	s.status(`{repoURL: repo, path: shop}`, live, live)
	if text := s.generate().text("seed"); !strings.Contains(text, `sync-wave: "-2200"`) {
		t.Errorf("the hook is in the wave in which the Job is pruned:\n%s", text)
	}
}

func TestAnInstallSkipsACRDThatItCanSee(t *testing.T) {
	s := newSite(t)
	s.settings.Lookup.ClusterKinds = []string{"CustomResourceDefinition"}
	s.Put("/apis/apiextensions.k8s.io/v1", `{resources: [{name: customresourcedefinitions, kind: CustomResourceDefinition}]}`)
	s.Put("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gears.example.com", folderCRD)
	must(t, os.Mkdir(filepath.Join(s.request.Tree.Dir, "crds"), 0o700))
	s.write("crds/all.yaml", folderCRD+"\n---\n"+strings.ReplaceAll(folderCRD, "gears", "cogs"))
	for _, marker := range []string{"install", "upgrade"} {
		s.write("templates/marker.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+marker+"}}")
		objects := s.deploy()
		equal(t, objects.text("gears.example.com"), "")
		equal(t, objects.text("cogs.example.com") != "", true)
	}
}

func TestAdoptKeepsNativeHooksFromTheCascade(t *testing.T) {
	s := newSite(t)
	live := []map[string]any{{"version": "v1", "kind": "Secret", "namespace": "sales", "name": "shop-key", "hook": true}}
	s.status(`{repoURL: repo, path: shop}`, live, live)
	s.Put(homePath+"secrets/shop-key", `{apiVersion: v1, kind: Secret, metadata: {namespace: sales, annotations: {helm.sh/hook: pre-install}}, data: {key: a2V5}}`)
	adopted, err := s.adopt(false)
	must(t, err)
	equal(t, adopted.Warning, "")
	equal(t, s.Get(homePath + "secrets/shop-key").GetAnnotations()["argocd.argoproj.io/sync-options"], "Delete=false")
}
