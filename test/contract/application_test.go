package contract

import (
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	synccommon "github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type parameter = v1alpha1.ApplicationSourcePluginParameter

func text(name, value string) parameter { return parameter{Name: name, String_: &value} }

func array(name string, values ...string) parameter {
	return parameter{Name: name, OptionalArray: &v1alpha1.OptionalArray{Array: values}}
}

func mapping(name string, values map[string]string) parameter {
	return parameter{Name: name, OptionalMap: &v1alpha1.OptionalMap{Map: values}}
}

func minute(n int) metav1.Time { return metav1.Date(2025, time.January, 1, 0, n, 0, 0, time.UTC) }

// newApplication returns one that an API server serves until the test ends.
func newApplication(t *testing.T, parameters ...parameter) *v1alpha1.Application {
	t.Helper()
	app := &v1alpha1.Application{
		ObjectMeta: metav1.ObjectMeta{Name: "shop", Namespace: "argocd", UID: "one", CreationTimestamp: minute(0)},
		Spec: v1alpha1.ApplicationSpec{
			Project:     "default",
			Destination: v1alpha1.ApplicationDestination{Server: v1alpha1.KubernetesInternalAPIServerAddr, Namespace: "sales"},
			Source: &v1alpha1.ApplicationSource{
				RepoURL: "https://git.invalid/deploy.git", Path: "chart",
				Plugin: &v1alpha1.ApplicationSourcePlugin{Name: "helm-lifecycle", Parameters: parameters},
			},
		},
	}
	serve(t, app)
	return app
}

func rendered(t *testing.T, app *v1alpha1.Application) map[string]*unstructured.Unstructured {
	t.Helper()
	objects, err := generate(t, app)
	must(t, err)
	byName := map[string]*unstructured.Unstructured{}
	for _, object := range objects {
		byName[object.GetName()] = object
	}
	return byName
}

// synced writes the status that the controller leaves after a first, successful sync.
func synced(app *v1alpha1.Application, objects map[string]*unstructured.Unstructured) {
	source := *app.Spec.Source.DeepCopy()
	result := &v1alpha1.SyncOperationResult{Revision: commit, Source: source}
	app.Status = v1alpha1.ApplicationStatus{
		ReconciledAt: new(minute(3)),
		Sync: v1alpha1.SyncStatus{
			Status: v1alpha1.SyncStatusCodeSynced, Revision: commit,
			ComparedTo: v1alpha1.ComparedTo{Source: source, Destination: app.Spec.Destination},
		},
		History: v1alpha1.RevisionHistories{{Revision: commit, Source: source, DeployStartedAt: new(minute(1)), DeployedAt: minute(2)}},
		OperationState: &v1alpha1.OperationState{
			Operation: v1alpha1.Operation{Sync: &v1alpha1.SyncOperation{Revision: commit}},
			Phase:     synccommon.OperationSucceeded, StartedAt: minute(1), FinishedAt: new(minute(2)), SyncResult: result,
		},
	}
	for name, object := range objects {
		gvk, namespace := object.GroupVersionKind(), app.Spec.Destination.Namespace
		task := &v1alpha1.ResourceResult{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespace: namespace, Name: name}
		if !hook.IsHook(object) {
			task.Status = synccommon.ResultCodeSynced
			app.Status.Resources = append(app.Status.Resources, v1alpha1.ResourceStatus{
				Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespace: namespace, Name: name, Status: v1alpha1.SyncStatusCodeSynced,
			})
		} else if types := hook.Types(object); len(types) > 0 {
			task.HookType, task.HookPhase = types[0], synccommon.OperationSucceeded
		} else {
			continue // a delete hook
		}
		result.Resources = append(result.Resources, task)
	}
}

func wantFact(t *testing.T, objects map[string]*unstructured.Unstructured, key, want string) {
	t.Helper()
	if got, _, err := unstructured.NestedString(objects["facts"].Object, "data", key); got != want {
		t.Errorf("templates saw %s %q (%v), want %q", key, got, err, want)
	}
}

func TestStatusDecidesTheRevision(t *testing.T) {
	app := newApplication(t)
	first := rendered(t, app)
	wantFact(t, first, "revision", "1, upgrade false")

	synced(app, first)
	repeat := rendered(t, app)
	wantFact(t, repeat, "revision", "1, upgrade false")
	if first["backup"] != nil || repeat["schema"] != nil || repeat["backup"] == nil {
		t.Error("want install hooks before the first sync, and upgrade hooks after it")
	}

	app.Spec.Source.Plugin.Parameters = append(app.Spec.Source.Plugin.Parameters, text("values", "replicas: 2"))
	wantFact(t, rendered(t, app), "revision", "2, upgrade true")
}

func TestNativeHistoryMeansUpgrade(t *testing.T) {
	app := newApplication(t)
	plugin := app.Spec.Source.Plugin
	app.Spec.Source.Plugin, app.Spec.Source.Helm = nil, &v1alpha1.ApplicationSourceHelm{ReleaseName: "shop"}
	facts := &unstructured.Unstructured{}
	facts.SetAPIVersion("v1")
	facts.SetKind("ConfigMap")
	synced(app, map[string]*unstructured.Unstructured{"facts": facts})
	app.Spec.Source.Plugin, app.Spec.Source.Helm = plugin, nil
	wantFact(t, rendered(t, app), "revision", "2, upgrade true")
}
