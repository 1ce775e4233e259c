package manifests

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

const (
	image         = "registry.invalid/plugin:v1"
	kustomization = `
namespace: gitops
resources: [testdata/argocd.yaml]
components: [component]
images: [{name: argocd-helm-lifecycle, newName: registry.invalid/plugin, newTag: v1}]
`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// installation is what kubectl would apply, by "Kind namespace/name".
type installation map[string]*kyaml.RNode

func build(t *testing.T) installation {
	t.Helper()
	dir := t.TempDir()
	must(t, errors.Join(os.CopyFS(dir, os.DirFS(".")), os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600)))
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	must(t, err)
	objects := installation{}
	for _, resource := range resources.Resources() {
		flattened, err := (&kio.ByteReader{Reader: strings.NewReader(resource.MustYaml()), OmitReaderAnnotations: true}).Read()
		must(t, err)
		for _, object := range flattened {
			objects[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
		}
	}
	return objects
}

func get[T any](t *testing.T, objects installation, key string) (object T) {
	t.Helper()
	if objects[key] == nil {
		t.Fatalf("there is no %s", key)
	}
	must(t, yaml.UnmarshalStrict([]byte(objects[key].MustString()), &object))
	return object
}

func repoServer(t *testing.T, objects installation) corev1.PodSpec {
	t.Helper()
	return get[appsv1.Deployment](t, objects, "Deployment gitops/argocd-repo-server").Spec.Template.Spec
}

func TestSecretsAreGrantedInTheStoreAlone(t *testing.T) {
	objects := build(t)
	get[corev1.Namespace](t, objects, "Namespace /helm-lifecycle")
	for name, resource := range map[string]string{"gitops/helm-lifecycle": "applications", "helm-lifecycle/helm-lifecycle-store": "secrets"} {
		role, binding := get[rbacv1.Role](t, objects, "Role "+name), get[rbacv1.RoleBinding](t, objects, "RoleBinding "+name)
		if len(role.Rules) != 1 || !slices.Equal(role.Rules[0].Resources, []string{resource}) {
			t.Errorf("%s grants %v, want %s", name, role.Rules, resource)
		}
		want := []rbacv1.Subject{{Kind: "ServiceAccount", Name: "argocd-repo-server", Namespace: "gitops"}}
		if binding.RoleRef.Name != role.Name || !slices.Equal(binding.Subjects, want) {
			t.Errorf("%s binds %s to %v", name, binding.RoleRef.Name, binding.Subjects)
		}
	}
}

func TestContainers(t *testing.T) {
	pod := repoServer(t, build(t))
	if len(pod.Containers) != 3 || pod.Containers[0].Name != "argocd-repo-server" {
		t.Fatalf("containers: %v", pod.Containers)
	}
	if automount := pod.AutomountServiceAccountToken; automount == nil || *automount || len(pod.Containers[0].VolumeMounts) > 0 {
		t.Error("the repo-server's own container gets the token")
	}
	if !slices.Contains(pod.Containers[1].Env, corev1.EnvVar{Name: "HELM_LIFECYCLE_IMAGE", Value: image}) {
		t.Errorf("the image did not reach HELM_LIFECYCLE_IMAGE: %v", pod.Containers[1].Env)
	}
	for _, container := range pod.Containers[1:] {
		if container.Image != image || container.ReadinessProbe != nil || !*container.SecurityContext.ReadOnlyRootFilesystem {
			t.Errorf("want our image, no readiness probe and a read-only root: %v", &container)
		}
		hasToken := false
		for _, mount := range container.VolumeMounts {
			hasToken = hasToken || mount.MountPath == "/var/run/secrets/kubernetes.io/serviceaccount"
			if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				t.Errorf("%s mounts %s, which the pod lacks", container.Name, mount.Name)
			}
		}
		if !hasToken {
			t.Errorf("%s has no token", container.Name)
		}
	}
}

func TestArgoHelmValuesMatchTheComponent(t *testing.T) {
	var values struct {
		Configs    struct{ Params map[string]string }
		RepoServer struct {
			ExtraContainers []corev1.Container
			Volumes         []corev1.Volume
			RBAC            []rbacv1.PolicyRule
		}
		ExtraObjects []struct{ Rules []rbacv1.PolicyRule }
	}
	data, err := os.ReadFile("argo-helm/values.yaml")
	must(t, err)
	must(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(data), "{{ .Values.helmLifecycle.image }}", image)), &values))
	for i := range values.RepoServer.ExtraContainers {
		container := &values.RepoServer.ExtraContainers[i]
		container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "HELM_LIFECYCLE_STORE_NAMESPACE" })
	}
	objects := build(t)
	pod := repoServer(t, objects)
	for part, pair := range map[string][2]any{
		"containers": {values.RepoServer.ExtraContainers, pod.Containers[1:]},
		"volumes":    {values.RepoServer.Volumes, slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return !strings.HasPrefix(v.Name, "helm-lifecycle") })},
		"settings":   {values.Configs.Params, get[corev1.ConfigMap](t, objects, "ConfigMap gitops/argocd-cmd-params-cm").Data},
		"rules":      {values.RepoServer.RBAC, get[rbacv1.Role](t, objects, "Role gitops/helm-lifecycle").Rules},
		"store":      {values.ExtraObjects[1].Rules, get[rbacv1.Role](t, objects, "Role helm-lifecycle/helm-lifecycle-store").Rules},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s differ:\n%v\n%v", part, pair[0], pair[1])
		}
	}
}
