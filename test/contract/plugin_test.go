package contract

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/cmpserver/apiclient"
	"github.com/argoproj/argo-cd/v2/cmpserver/plugin"
)

func TestPluginIsUsedOnlyByName(t *testing.T) {
	config, err := plugin.ReadPluginConfig(root)
	must(t, err)
	if socket := filepath.Base(config.Address()); socket != "helm-lifecycle.sock" {
		t.Errorf("Applications would have to name the plugin after %s", socket)
	}
	s := send[*apiclient.RepositoryResponse](t, nil)
	must(t, sidecar(t).MatchRepository(s))
	if s.response.IsSupported || s.response.IsDiscoveryEnabled {
		t.Errorf("the plugin would capture a native chart: %v", s.response)
	}
}

// The UI shows what is announced, and may send any of it back.
func TestAnnouncedDefaultsAreAccepted(t *testing.T) {
	s := send[*apiclient.ParametersAnnouncementResponse](t, nil)
	must(t, sidecar(t).GetParametersAnnouncement(s))
	var parameters []parameter
	shapes := map[string]string{}
	for _, announced := range s.response.ParameterAnnouncements {
		if announced.Tooltip == "" {
			t.Errorf("%s has no tooltip", announced.Name)
		}
		shapes[announced.Name] = announced.CollectionType + " " + announced.String_
		parameters = append(parameters, map[string]parameter{
			"string": text(announced.Name, announced.String_),
			"array":  array(announced.Name, announced.Array...),
			"map":    mapping(announced.Name, announced.Map),
		}[announced.CollectionType])
	}
	for name, want := range map[string]string{"sequence": "string true", "values-files": "array ", "set": "map "} {
		if shapes[name] != want {
			t.Errorf("%s is announced as %q, want %q", name, shapes[name], want)
		}
	}
	app := newApplication(t)
	absent := rendered(t, app)
	app.Spec.Source.Plugin.Parameters = parameters
	if given := rendered(t, app); !reflect.DeepEqual(given, absent) {
		t.Errorf("with the defaults given:\n%v\nwith none:\n%v", given, absent)
	}
}

func TestParametersReachTheTemplates(t *testing.T) {
	objects := rendered(t, newApplication(t,
		text("release-name", "store"),
		array("values-files", "/values.yaml"),
		text("values", "inline: \"<ü>\"\n"),
		mapping("set", map[string]string{"hosts": "a,b", "app": "$ARGOCD_APP_NAME", "count": "2"}),
		mapping("set-string", map[string]string{"tag": "2"}),
	))
	wantFact(t, objects, "release", "store in sales")
	wantFact(t, objects, "cluster", "v1.30.0, widgets true")
	wantFact(t, objects, "values", `{"app":"shop","count":2,"fromFile":"the root","hosts":"a,b","inline":"\u003cü\u003e","tag":"2"}`)
}

func TestErrorsReachArgoCD(t *testing.T) {
	_, err := generate(t, newApplication(t, array("value-files", "a.yaml")))
	if err == nil || !strings.Contains(err.Error(), `did you mean "values-files"`) {
		t.Errorf("got %v", err)
	}
}
