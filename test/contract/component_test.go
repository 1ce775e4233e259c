package contract

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// argoSource is the folder of the Argo CD that this module requires, or that which ARGOCD_SOURCE names.
func argoSource(t *testing.T) string {
	if folder := os.Getenv("ARGOCD_SOURCE"); folder != "" {
		return folder
	}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/argoproj/argo-cd/v2").Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}

// TestComponentFitsArgoCDsOwnManifests adds the component to each way of installing that Argo CD ships.
func TestComponentFitsArgoCDsOwnManifests(t *testing.T) {
	for _, file := range []string{"install.yaml", "ha/install.yaml", "namespace-install.yaml", "core-install.yaml"} {
		t.Run(file, func(t *testing.T) {
			pod := repoServerWithComponent(t, filepath.Join(argoSource(t), "manifests", file))
			if len(pod.Containers) != 3 || pod.Containers[0].Name != "argocd-repo-server" {
				t.Fatalf("the containers are %v", pod.Containers)
			}
			server, sidecar, watch := pod.Containers[0], pod.Containers[1], pod.Containers[2]
			for _, mount := range slices.Concat(sidecar.VolumeMounts, watch.VolumeMounts) {
				if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
					t.Errorf("the pod has no volume %s", mount.Name)
				}
			}
			want, got := redisSettings(server), redisSettings(watch)
			if len(want) == 0 {
				t.Error("the repo-server has no Redis settings")
			}
			for name, source := range want {
				if !reflect.DeepEqual(got[name], source) {
					t.Errorf("watch takes %s from %v, and the repo-server from %v", name, got[name], source)
				}
			}
		})
	}
}

func repoServerWithComponent(t *testing.T, manifests string) corev1.PodSpec {
	text, err := os.ReadFile(manifests)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "install.yaml"), text, 0o600))
	must(t, os.CopyFS(filepath.Join(dir, "component"), os.DirFS(filepath.Join(root, "manifests", "component"))))
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("{namespace: argocd, resources: [install.yaml], components: [component]}"), 0o600))
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	must(t, err)
	var deployment appsv1.Deployment
	for _, object := range built.Resources() {
		if object.GetKind() == "Deployment" && object.GetName() == "argocd-repo-server" {
			must(t, yaml.Unmarshal([]byte(object.MustYaml()), &deployment))
		}
	}
	return deployment.Spec.Template.Spec
}

// redisSettings says where each comes from. It leaves out the compression, as watch reads no values.
func redisSettings(container corev1.Container) map[string][]string {
	sources := map[string][]string{}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case !strings.Contains(variable.Name, "REDIS"), variable.Name == "REDIS_COMPRESSION":
		case from == nil:
			sources[variable.Name] = []string{variable.Value}
		case from.SecretKeyRef != nil:
			sources[variable.Name] = []string{"Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key}
		case from.ConfigMapKeyRef != nil:
			sources[variable.Name] = []string{"ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key}
		}
	}
	return sources
}
