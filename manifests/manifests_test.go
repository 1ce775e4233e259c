// Package manifests tests the files of this folder, and the archives that ship them. It has no other code.
package manifests

import (
	"errors"
	"os"
	"path/filepath"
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

// settingsMaps are the ConfigMaps of Argo CD to which we may add keys.
var settingsMaps = []string{"argocd-cmd-params-cm", "argocd-cm"}

// add takes a stream of YAML, and the items of a List one by one.
func (i installation) add(t *testing.T, text string) {
	t.Helper()
	objects, err := (&kio.ByteReader{Reader: strings.NewReader(text), OmitReaderAnnotations: true}).Read()
	must(t, err)
	for _, object := range objects {
		if object.GetKind() != "" {
			i[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
		}
	}
}

func build(t *testing.T) installation {
	t.Helper()
	return buildFrom(t, "component")
}

// buildFrom adds a copy of the component to Argo CD, as the manual says to.
func buildFrom(t *testing.T, component string) installation {
	t.Helper()
	dir := t.TempDir()
	must(t, errors.Join(
		os.CopyFS(filepath.Join(dir, "component"), os.DirFS(component)),
		os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")),
		os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600),
	))
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	must(t, err)
	objects := installation{}
	for _, resource := range resources.Resources() {
		objects.add(t, resource.MustYaml())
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

func TestNoContainerFixesItsUser(t *testing.T) {
	for _, container := range repoServer(t, build(t)).Containers[1:] {
		if context := container.SecurityContext; context.RunAsUser != nil || context.RunAsGroup != nil {
			t.Errorf("%s would be refused where the platform assigns IDs", container.Name)
		}
	}
}

func TestWatchTakesEveryRedisSetting(t *testing.T) {
	var got []string
	for _, variable := range repoServer(t, build(t)).Containers[2].Env {
		got = append(got, variable.Name+" from "+strings.TrimPrefix(sourceOf(variable), "ConfigMap argocd-cmd-params-cm "))
	}
	// These are the repo-server's, in manifests/base/repo-server of Argo CD.
	for _, want := range []string{
		"REDIS_SERVER from redis.server", "REDISDB from redis.db", "ARGOCD_REDIS_KEY_PREFIX from redis.key.prefix",
		"REDIS_SENTINEL_HOSTS from redis.sentinel.hosts", "REDIS_SENTINEL_MASTER from redis.sentinel.master",
		"REDIS_PASSWORD from Secret argocd-redis auth",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("watch lacks %s", want)
		}
	}
}
