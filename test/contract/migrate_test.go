package contract

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

func migrate(t *testing.T, app *v1alpha1.Application, flags ...string) *v1alpha1.Application {
	t.Helper()
	input, err := yaml.Marshal(app)
	must(t, err)
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "argocd-helm-lifecycle", append([]string{"migrate"}, flags...)...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	var converted v1alpha1.Application
	must(t, yaml.UnmarshalStrict(output, &converted))
	return &converted
}

func TestMigrateEveryField(t *testing.T) {
	helm := v1alpha1.ApplicationSourceHelm{
		ReleaseName: "store", Namespace: "other", KubeVersion: "1.29.1", APIVersions: []string{"batch/v1"}, Version: "v3",
		ValueFiles: []string{"/values.yaml", "absent.yaml"}, IgnoreMissingValueFiles: true,
		Values: "ignored: true\n", ValuesObject: &runtime.RawExtension{Raw: []byte(`{"gone":null,"zip":"0123"}`)},
		Parameters:     []v1alpha1.HelmParameter{{Name: "tag", Value: "2", ForceString: true}, {Name: "count", Value: "2"}},
		FileParameters: []v1alpha1.HelmFileParameter{{Name: "file", Path: "../values.yaml"}},
		SkipCrds:       true, SkipTests: true, SkipSchemaValidation: true, PassCredentials: true,
	}
	for field, value := range reflect.ValueOf(helm).Fields() {
		if value.IsZero() {
			t.Errorf("Argo CD has a field that this test leaves out: %s", field.Name)
		}
	}
	app := newApplication(t)
	app.TypeMeta = metav1.TypeMeta{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	app.Spec.Source.Plugin, app.Spec.Source.Helm = nil, &helm
	native := app.DeepCopy()

	*app = *migrate(t, native)
	if tool, err := app.Spec.Source.ExplicitType(); err != nil || *tool != v1alpha1.ApplicationSourceTypePlugin {
		t.Fatalf("the source is %+v: %v", app.Spec.Source, err)
	}
	objects := rendered(t, app)
	wantFact(t, objects, "release", "store in other")
	wantFact(t, objects, "cluster", "v1.29.1, widgets false")
	wantFact(t, objects, "values", `{"count":2,"file":"fromFile: the root\n","fromFile":"the root","gone":null,"tag":"2","zip":"0123"}`)

	if back := migrate(t, app, "--reverse"); !reflect.DeepEqual(back.Spec, native.Spec) {
		t.Errorf("came back as %+v", back.Spec.Source.Helm)
	}
}

func TestExamplesAreValid(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(root, "manifests", "examples", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		var object any = &v1alpha1.Application{}
		if bytes.Contains(data, []byte("kind: ApplicationSet")) {
			object = &v1alpha1.ApplicationSet{}
		}
		if err := yaml.UnmarshalStrict(data, object); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		// The way back knows each parameter's name and shape.
		if out, err := exec.CommandContext(t.Context(), "argocd-helm-lifecycle", "migrate", "--reverse", file).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", file, err, out)
		}
	}
}
