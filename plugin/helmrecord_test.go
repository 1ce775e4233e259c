package plugin

import (
	"encoding/base64"
	"strings"
	"testing"

	"argocd-helm-lifecycle/plugin/lookup"
)

func newRecordingSite(t *testing.T) *site {
	s := newSite(t)
	s.request.HelmRecord = true
	return s
}

// recorderTasks returns the first argument of each Job that keeps Helm's record.
func (o output) recorderTasks() string {
	var tasks []string
	for _, object := range o {
		if _, rest, found := strings.Cut(object.Text, "- helm-record\n"); found {
			tasks = append(tasks, strings.Fields(rest)[1])
		}
	}
	return strings.Join(tasks, " ")
}

func TestHelmRecordOnAndOff(t *testing.T) {
	s := newSite(t)
	equal(t, s.deploy().recorderTasks(), "")

	s.request.HelmRecord = true
	equal(t, s.deploy().recorderTasks(), "write uninstall")
	equal(t, s.deploy().recorderTasks(), "write uninstall")

	s.request.HelmRecord = false
	equal(t, s.deploy().recorderTasks(), "remove")
	equal(t, s.generate().recorderTasks(), "")
	s.request.Values = "replicas: 7"
	equal(t, s.generate().recorderTasks(), "")
}

func TestHelmRecordRefusals(t *testing.T) {
	for want, change := range map[string]func(*site){
		"set HELM_LIFECYCLE_IMAGE":       func(s *site) { s.settings.Image, s.request.Sequence = "", false },
		"remove the parameter namespace": func(s *site) { s.request.Namespace = "other" },
		"remove release-id":              func(s *site) { s.request.ReleaseID = "second" },
	} {
		s := newRecordingSite(t)
		change(s)
		if want == "remove release-id" {
			s.Put(appPath, `{spec: {source: {plugin: {parameters: [{name: release-id, string: second}]}}}}`)
		}
		s.wantError(want, "helm-record to false")
	}
}

func TestOnlyTheHelmCLIsRecordCounts(t *testing.T) {
	s := newRecordingSite(t)
	s.Refuse(homePath, 0)
	record := func(number string) int {
		// Helm copies the plugin's label to the records that it writes later.
		s.Put(homePath+"secrets/sh.helm.release.v1.shop.v"+number,
			`{metadata: {labels: {owner: helm, name: shop, status: deployed, version: "`+number+`", helm-lifecycle/revision: abc.1}}}`)
		_, found, err := lookup.HelmRelease(t.Context(), s.Client, "sales", "shop")
		must(t, err)
		return found
	}
	s.deploy()
	equal(t, record("1"), 0)
	equal(t, record("11"), 11)

	s.request.Values = "replicas: 7"
	s.Put(homePath+"secrets/shop-database", `{data: {password: `+base64.StdEncoding.EncodeToString([]byte("kept"))+`}}`)
	equal(t, s.generate().servedRecord().Number, 12)
}
