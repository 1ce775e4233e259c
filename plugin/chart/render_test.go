package chart

import (
	"maps"
	"strings"
	"testing"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/request"
)

// notes renders a template as the chart's NOTES.txt, under each engine.
func notes(t *testing.T, template string, release Release, change func(*request.Request)) (results []Result) {
	t.Helper()
	for _, engine := range []request.HelmVersion{request.Helm3, request.Helm4} {
		c, err := fixture(t, repository{
			"chart/templates/NOTES.txt":            template,
			"chart/charts/sub/templates/NOTES.txt": "a subchart's notes are not shown",
			"chart/charts/sub/crds/gear.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gears.a.invalid},
  spec: {group: a.invalid, names: {kind: Gear}, versions: [{name: v1, served: true}, {name: v0, served: false}]}}`,
		}).load(t, func(r *request.Request) {
			r.HelmVersion = engine
			change(r)
		})
		must(t, err)
		result, err := c.Run(release)
		must(t, err)
		results = append(results, result)
	}
	return results
}

func TestCapabilities(t *testing.T) {
	asked := []string{"policy/v1", "policy/v1beta1", "authorization.k8s.io/v1", "a.invalid/v0", "a.invalid/v1", "a.invalid/v1/Gear", "b.invalid/v1"}
	template := `{{ range splitList " " "` + strings.Join(asked, " ") + `" }}{{ if $.Capabilities.APIVersions.Has . }}{{ . }} {{ end }}{{ end }}`
	destination := func(r *request.Request) { r.ClusterAPIs = []string{"v1", "policy/v1"} }
	for name, test := range map[string]struct {
		install bool
		change  func(*request.Request)
		want    string
	}{
		"no destination": {true, func(*request.Request) {}, "policy/v1 policy/v1beta1 authorization.k8s.io/v1 "},
		"install":        {true, destination, "policy/v1 authorization.k8s.io/v1 a.invalid/v1 a.invalid/v1/Gear "},
		"upgrade":        {false, destination, "policy/v1 authorization.k8s.io/v1 "},
		"skip-crds":      {true, func(r *request.Request) { destination(r); r.SkipCRDs = true }, "policy/v1 authorization.k8s.io/v1 "},
		"api-versions": {true, func(r *request.Request) { destination(r); r.APIVersions = []string{"b.invalid/v1"} },
			"policy/v1 policy/v1beta1 authorization.k8s.io/v1 b.invalid/v1 "},
	} {
		answers := map[string]bool{}
		for _, api := range asked {
			answers[api] = strings.Contains(" "+test.want, " "+api+" ")
		}
		for _, result := range notes(t, template, Release{Revision: 1, Install: test.install}, test.change) {
			if result.Notes != test.want || !maps.Equal(result.APIs, answers) {
				t.Errorf("%s: templates saw %q, and the result lists %v", name, result.Notes, result.APIs)
			}
		}
	}
}

func TestAnInstallLooksUpItsOwnCRDs(t *testing.T) {
	const template = `{{ (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "gears.a.invalid").spec | empty }}`
	for want, apis := range map[string][]string{"false": {"v1"}, "true": nil} {
		for _, result := range notes(t, template, Release{Revision: 1, Install: true}, func(r *request.Request) { r.ClusterAPIs = apis }) {
			if result.Notes != want {
				t.Errorf("with the APIs %v, empty is %s", apis, result.Notes)
			}
		}
	}
}

func TestAClaimKeepsTheVolumeThatALookupDoesNotKnow(t *testing.T) {
	c, err := fixture(t, repository{"chart/templates/all.yaml": `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  volumeName: {{ (lookup "v1" "PersistentVolumeClaim" "a" "data").spec.volumeName }}`,
	}).load(t, func(r *request.Request) { r.SkipCRDs = true })
	must(t, err)
	for want, spec := range map[string]manifest.Fields{"spec: {}": {}, "volumeName: disk": {"volumeName": "disk"}} {
		objects, err := c.Render(Release{Revision: 2, Lookup: func(Query) ([]manifest.Fields, error) {
			return []manifest.Fields{{"spec": spec}}, nil
		}})
		must(t, err)
		if !strings.Contains(objects[0].Text, want) {
			t.Errorf("got\n%swant %s", objects[0].Text, want)
		}
	}
}

func TestTemplatesSeeNoTraceOfThePlugin(t *testing.T) {
	const template = `{{ keys .Release | sortAlpha }} {{ keys . | sortAlpha }} {{ len .Files }} {{ .Template.Name }}`
	const want = "[IsInstall IsUpgrade Name Namespace Revision Service] [Capabilities Chart Files Release Subcharts Template Values] 5 demo/templates/NOTES.txt"
	for _, result := range notes(t, template, Release{Revision: 1}, func(*request.Request) {}) {
		if result.Notes != want {
			t.Errorf("got %s", result.Notes)
		}
	}
}
