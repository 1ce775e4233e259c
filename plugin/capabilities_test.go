package plugin

import (
	"strings"
	"testing"

	"argocd-helm-lifecycle/plugin/revision"
)

const (
	monitorAPI = "monitoring.example.com/v1"
	// ruleAPI is asked for only once monitorAPI is there.
	ruleAPI = "monitoring.example.com/v1/Rule"
)

func newFollowingSite(t *testing.T) *site {
	s := newSite(t)
	s.request.FollowCapabilities = true
	s.write("templates/monitor.yaml", `{{ if .Capabilities.APIVersions.Has "`+monitorAPI+`" }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: monitor}, data: {rules: "{{ .Capabilities.APIVersions.Has "`+ruleAPI+`" }}"}}
{{ end }}`)
	s.serve()
	return s
}

func (s *site) serve(apis ...string) {
	s.request.ClusterAPIs = append([]string{"v1", "apps/v1", "batch/v1"}, apis...)
}

func (o output) servedRecord() revision.Record {
	for _, object := range o {
		if record := revision.ParseName(revision.RecordPrefix, "shop", object.Name); !record.IsZero() {
			return record
		}
	}
	return revision.Record{}
}

func TestAnAPIThatWasAskedForMakesARevision(t *testing.T) {
	s := newFollowingSite(t)
	first := s.deploy()

	s.serve("other.example.com/v1", ruleAPI)
	equal(t, s.generate().servedRecord(), first.servedRecord())

	s.serve(monitorAPI)
	second := s.deploy()
	equal(t, second.servedRecord().Number, 2)
	equal(t, strings.Contains(second.text("monitor"), `rules: "false"`), true)
	equal(t, second.password(), first.password())

	states, err := s.store().States(t.Context(), "shop")
	must(t, err)
	equal(t, states[0].Chart(second.servedRecord().Digest), states[0].Chart(first.servedRecord().Digest))

	for _, flap := range [][]string{nil, {monitorAPI}} {
		s.serve(flap...)
		equal(t, s.generate().servedRecord(), second.servedRecord())
	}

	s.serve(monitorAPI, ruleAPI)
	third := s.deploy()
	equal(t, third.servedRecord().Number, 3)
	equal(t, strings.Contains(third.text("monitor"), `rules: "true"`), true)
}

func TestAnAPIThatLeavesBeforeASyncMakesNoRevision(t *testing.T) {
	s := newFollowingSite(t)
	deployed := s.deploy().servedRecord()
	s.serve(monitorAPI)
	equal(t, s.generate().servedRecord().Number, 2)
	s.serve()
	equal(t, s.generate().servedRecord(), deployed)
}

func TestAPIsAreNotFollowedDuringASync(t *testing.T) {
	s := newFollowingSite(t)
	install := s.generate().servedRecord()

	s.Put(appPath, `{operation: {sync: {}}}`)
	s.serve(monitorAPI)
	equal(t, s.deploy().servedRecord(), install)

	s.Put(appPath, `{operation: null}`)
	upgrade := s.generate().servedRecord()
	equal(t, upgrade.Number, 2)

	s.Put(appPath, `{operation: {sync: {}}}`)
	s.serve()
	equal(t, s.generate().servedRecord(), upgrade)
}

func TestAPIsAreNotFollowedUnasked(t *testing.T) {
	for name, change := range map[string]func(*site){
		"by default":         func(s *site) { s.request.FollowCapabilities = false },
		"under api-versions": func(s *site) { s.request.APIVersions = []string{"v1"} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newFollowingSite(t)
			change(s)
			deployed := s.deploy().servedRecord()
			s.serve(monitorAPI)
			equal(t, s.generate().servedRecord(), deployed)
		})
	}
}
