package manifests

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// The ways in which users set the chart up. Every policy is tried with every Redis and every name.
var (
	policyChoices = map[string]string{
		"no policies":       "global: {networkPolicy: {create: false}}",
		"all policies":      "global: {networkPolicy: {create: true}}",
		"default deny":      "global: {networkPolicy: {create: true, defaultDenyIngress: true}}",
		"repo-server alone": "{global: {networkPolicy: {create: false}}, repoServer: {networkPolicy: {create: true}}}",
	}
	redisChoices = map[string]string{
		"one Redis":         "{}",
		"HA Redis":          "redis-ha: {enabled: true}",
		"external Redis":    "{redis: {enabled: false}, externalRedis: {host: redis.invalid, username: u, password: p}}",
		"external, Secret":  "{redis: {enabled: false}, externalRedis: {host: redis.invalid, existingSecret: login}}",
		"one Redis, Secret": "externalRedis: {existingSecret: login}",
	}
	// nameChoices are by the release's name.
	nameChoices = map[string]string{
		"argocd": "{}",
		"cd":     "{nameOverride: deployer, namespaceOverride: elsewhere, repoServer: {serviceAccount: {create: false, name: mine}}}",
	}
)

// TestArgoHelmValuesAddThePluginAndNoMore renders the chart with and without our values.
func TestArgoHelmValuesAddThePluginAndNoMore(t *testing.T) {
	component, ours := build(t), read(t, "argo-helm", "values.yaml")
	for policy, policyValues := range policyChoices {
		for redis, redisValues := range redisChoices {
			for release, nameValues := range nameChoices {
				t.Run(strings.Join([]string{policy, redis, release}, "/"), func(t *testing.T) {
					before := renderArgoHelm(t, release, policyValues, redisValues, nameValues)
					after := renderArgoHelm(t, release, policyValues, redisValues, nameValues, ours, "helmLifecycle: {image: "+image+"}")
					deployment := get[appsv1.Deployment](t, after, repoServerKey(t, after))

					wantChartUnchanged(t, before, after, deployment)
					wantOurObjects(t, before, after, deployment)
					wantRedisOfRepoServer(t, deployment.Spec.Template.Spec)
					wantAsComponent(t, component, before, after, deployment)
				})
			}
		}
	}
}

// loadArgoHelm reads the folder that ARGO_HELM_CHART names, which must hold its dependency redis-ha, or else the stand-in.
func loadArgoHelm() (*chart.Chart, error) {
	if folder := os.Getenv("ARGO_HELM_CHART"); folder != "" {
		return loader.LoadDir(folder)
	}
	archive, err := txtar.ParseFile("testdata/argo-cd.txtar")
	if err != nil {
		return nil, err
	}
	var files []*loader.BufferedFile
	for _, file := range archive.Files {
		files = append(files, &loader.BufferedFile{Name: file.Name, Data: file.Data})
	}
	return loader.LoadFiles(files)
}

// renderArgoHelm is `helm template` with one --values for each text, less the CRDs.
func renderArgoHelm(t *testing.T, release string, valuesFiles ...string) installation {
	t.Helper()
	argoCD, err := loadArgoHelm()
	must(t, err)
	values := map[string]any{"crds": map[string]any{"install": false}}
	for _, text := range valuesFiles {
		later, err := chartutil.ReadValues([]byte(text))
		must(t, err)
		values = chartutil.CoalesceTables(later, values)
	}
	must(t, chartutil.ProcessDependenciesWithMerge(argoCD, values))
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartutil.KubeVersion{Version: "v1.34.0", Major: "1", Minor: "34"}
	input, err := chartutil.ToRenderValues(argoCD, values, chartutil.ReleaseOptions{Name: release, Namespace: "gitops", IsInstall: true}, capabilities)
	must(t, err)
	files, err := engine.Render(argoCD, input)
	must(t, err)
	objects := installation{}
	for name, text := range files {
		if strings.HasSuffix(name, ".yaml") {
			objects.add(t, text)
		}
	}
	return objects
}

func repoServerKey(t *testing.T, objects installation) string {
	t.Helper()
	for key := range objects {
		if strings.HasPrefix(key, "Deployment ") && strings.HasSuffix(key, "-repo-server") {
			return key
		}
	}
	t.Fatal("there is no repo-server")
	return ""
}

func isOurs(name string) bool { return strings.HasPrefix(name, "helm-lifecycle") }

// withoutChecksums drops the annotations by which the chart restarts pods when a ConfigMap changes.
func withoutChecksums(object *kyaml.RNode) []string {
	return slices.DeleteFunc(strings.Split(object.MustString(), "\n"), func(line string) bool { return strings.Contains(line, " checksum/") })
}

func wantChartUnchanged(t *testing.T, before, after installation, deployment appsv1.Deployment) {
	t.Helper()
	repoServer := repoServerKey(t, before)
	for key, object := range before {
		switch {
		case after[key] == nil:
			t.Errorf("%s is gone", key)
		case key == repoServer, slices.Contains(settingsMaps, object.GetName()): // Compared below, and by wantAsComponent.
		case !slices.Equal(withoutChecksums(object), withoutChecksums(after[key])):
			t.Errorf("%s has changed", key)
		}
	}

	want, got := get[appsv1.Deployment](t, before, repoServer).Spec, *deployment.Spec.DeepCopy()
	want.Template.Annotations, got.Template.Annotations = nil, nil
	want.Template.Spec.AutomountServiceAccountToken = new(false)
	pod := &got.Template.Spec
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c corev1.Container) bool { return isOurs(c.Name) })
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return isOurs(v.Name) })
	wantSame(t, "the rest of the repo-server", got, want)
}

// policiesOf returns the network policies that let something reach a Deployment's pods.
func policiesOf(t *testing.T, objects installation, deployment appsv1.Deployment) (keys []string) {
	t.Helper()
	for key := range objects {
		if !strings.HasPrefix(key, "NetworkPolicy "+deployment.Namespace+"/") {
			continue
		}
		policy := get[networkingv1.NetworkPolicy](t, objects, key).Spec
		selector, err := metav1.LabelSelectorAsSelector(&policy.PodSelector)
		must(t, err)
		if len(policy.Ingress) > 0 && selector.Matches(labels.Set(deployment.Spec.Template.Labels)) {
			keys = append(keys, key)
		}
	}
	return keys
}

func wantOurObjects(t *testing.T, before, after installation, deployment appsv1.Deployment) {
	t.Helper()
	want := []string{"Namespace /helm-lifecycle"}
	account := []rbacv1.Subject{{Kind: "ServiceAccount", Name: deployment.Spec.Template.Spec.ServiceAccountName, Namespace: deployment.Namespace}}
	for _, role := range []string{deployment.Namespace + "/helm-lifecycle", "helm-lifecycle/helm-lifecycle-store"} {
		want = append(want, "Role "+role, "RoleBinding "+role)
		binding := get[rbacv1.RoleBinding](t, after, "RoleBinding "+role)
		wantSame(t, "the subjects of "+role, binding.Subjects, account)
		wantSame(t, "the role of "+role, binding.Namespace+"/"+binding.RoleRef.Name, role)
	}
	// Where the chart has no policy for the pod, one of ours would close Argo CD's own port.
	if len(policiesOf(t, before, deployment)) > 0 {
		ours := "NetworkPolicy " + deployment.Namespace + "/helm-lifecycle-metrics"
		want = append(want, ours)
		if !slices.Contains(policiesOf(t, after, deployment), ours) {
			t.Error("our policy does not select the repo-server")
		}
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(key string) bool { return before[key] != nil })
	wantSame(t, "the objects added", added, slices.Sorted(slices.Values(want)))
}

// sourceOf says where a variable comes from, whether or not it is optional.
func sourceOf(variable corev1.EnvVar) string {
	switch from := variable.ValueFrom; {
	case from == nil:
		return variable.Value
	case from.SecretKeyRef != nil:
		return "Secret " + from.SecretKeyRef.Name + " " + from.SecretKeyRef.Key
	case from.ConfigMapKeyRef != nil:
		return "ConfigMap " + from.ConfigMapKeyRef.Name + " " + from.ConfigMapKeyRef.Key
	default:
		return from.String()
	}
}

func wantRedisOfRepoServer(t *testing.T, pod corev1.PodSpec) {
	t.Helper()
	ofWatch := map[string]string{}
	for _, variable := range pod.Containers[2].Env {
		ofWatch[variable.Name] = sourceOf(variable)
	}
	for _, variable := range pod.Containers[0].Env {
		// watch reads no values, so their compression is nothing to it.
		if strings.Contains(variable.Name, "REDIS") && variable.Name != "REDIS_COMPRESSION" {
			wantSame(t, variable.Name+" of watch", ofWatch[variable.Name], sourceOf(variable))
		}
	}
}

// ourContainers leaves out the variables that depend on how Argo CD was installed.
func ourContainers(pod corev1.PodSpec) []corev1.Container {
	containers := pod.DeepCopy().Containers[1:]
	for i := range containers {
		containers[i].Env = slices.DeleteFunc(containers[i].Env, func(v corev1.EnvVar) bool {
			return v.Name == "HELM_LIFECYCLE_STORE_NAMESPACE" || strings.HasPrefix(sourceOf(v), "Secret ")
		})
	}
	return containers
}

func ourVolumes(pod corev1.PodSpec) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(pod.Volumes), func(v corev1.Volume) bool { return !isOurs(v.Name) })
}

func wantAsComponent(t *testing.T, component, before, after installation, deployment appsv1.Deployment) {
	t.Helper()
	pod, namespace := deployment.Spec.Template.Spec, deployment.Namespace
	wantSame(t, "the containers", ourContainers(pod), ourContainers(repoServer(t, component)))
	wantSame(t, "the volumes", ourVolumes(pod), ourVolumes(repoServer(t, component)))
	for ours, theirs := range map[string]string{
		"Role " + namespace + "/helm-lifecycle":    "Role gitops/helm-lifecycle",
		"Role helm-lifecycle/helm-lifecycle-store": "Role helm-lifecycle/helm-lifecycle-store",
	} {
		wantSame(t, ours, get[rbacv1.Role](t, after, ours).Rules, get[rbacv1.Role](t, component, theirs).Rules)
	}
	for _, name := range settingsMaps {
		key := "ConfigMap " + namespace + "/" + name
		want := before[key].GetDataMap()
		maps.Copy(want, component["ConfigMap gitops/"+name].GetDataMap())
		wantSame(t, key, after[key].GetDataMap(), want)
	}
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
