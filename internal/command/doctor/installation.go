package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/store"
)

// installation is Argo CD's workloads. A container that is missing is nil.
type installation struct {
	client                     *kube.Client
	store                      store.Store
	repoServer                 *workload
	sidecar, watch, controller *corev1.Container
}

// workload is a Deployment or a StatefulSet.
type workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Selector metav1.LabelSelector   `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

func (w *workload) container(match func(name string) bool) *corev1.Container {
	all := slices.Concat(w.Spec.Template.Spec.Containers, w.Spec.Template.Spec.InitContainers)
	if i := slices.IndexFunc(all, func(c corev1.Container) bool { return match(c.Name) }); i >= 0 {
		return &all[i]
	}
	return nil
}

// inspect goes by the containers' names, which every way of installing Argo CD ends alike.
func inspect(ctx context.Context, client *kube.Client) (*installation, error) {
	i := &installation{client: client}
	for _, resource := range []string{"deployments", "statefulsets"} {
		var list struct {
			Items []*workload `json:"items"`
		}
		if err := client.Get(ctx, kube.Ref{Resource: appsv1.SchemeGroupVersion.WithResource(resource), Namespace: client.Namespace}, &list); err != nil {
			return nil, fmt.Errorf("cannot list the %s of namespace %s: %w", resource, client.Namespace, err)
		}
		for _, w := range list.Items {
			ending := func(suffix string) *corev1.Container {
				return w.container(func(name string) bool { return strings.HasSuffix(name, suffix) })
			}
			if i.controller = cmp.Or(i.controller, ending("application-controller")); ending("repo-server") != nil && i.sidecar == nil {
				i.repoServer, i.sidecar, i.watch = w, ending(sidecarName), ending(watchName)
			}
		}
	}
	if i.repoServer == nil {
		return nil, fmt.Errorf("there is no repo-server in namespace %s: set -n to Argo CD's namespace", client.Namespace)
	}
	return i, nil
}

func (i *installation) account() string {
	return cmp.Or(i.repoServer.Spec.Template.Spec.ServiceAccountName, "default")
}

func (i *installation) core(resource, name string) kube.Ref {
	return kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource(resource), Namespace: i.client.Namespace, Name: name}
}

func mounts(c *corev1.Container, path string) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.TrimSuffix(m.MountPath, "/") == path })
}

// configured returns "" for a key or a ConfigMap that cannot be read.
func (i *installation) configured(ctx context.Context, configMap, key string) string {
	var found corev1.ConfigMap
	if i.client.Get(ctx, i.core("configmaps", configMap), &found) != nil {
		return ""
	}
	return found.Data[key]
}

// getenv returns a container's variables, as far as they do not come from Secrets.
func (i *installation) getenv(ctx context.Context, c *corev1.Container) func(string) string {
	return func(name string) (value string) {
		if c == nil {
			return ""
		}
		for _, source := range c.EnvFrom {
			if key, ok := strings.CutPrefix(name, source.Prefix); ok && source.ConfigMapRef != nil {
				value = cmp.Or(i.configured(ctx, source.ConfigMapRef.Name, key), value)
			}
		}
		for _, variable := range c.Env {
			if variable.Name != name {
				continue
			}
			if value = variable.Value; variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil {
				value = i.configured(ctx, variable.ValueFrom.ConfigMapKeyRef.Name, variable.ValueFrom.ConfigMapKeyRef.Key)
			}
		}
		return strings.TrimSpace(value)
	}
}

// controllerSetting takes a flag over a variable, and that over the key of argocd-cmd-params-cm that feeds it.
func (i *installation) controllerSetting(ctx context.Context, flag, variable, key string) string {
	if i.controller != nil && flag != "" {
		words := strings.Fields(strings.ReplaceAll(strings.Join(slices.Concat(i.controller.Command, i.controller.Args), " "), "=", " "))
		if n := slices.Index(words, flag); n >= 0 && n+1 < len(words) {
			return words[n+1]
		}
	}
	return cmp.Or(i.getenv(ctx, i.controller)(variable), i.configured(ctx, "argocd-cmd-params-cm", key))
}

// stuck returns a pod of the repo-server in which a container cannot start, and why.
func (i *installation) stuck(ctx context.Context, container string) (pod, reason string) {
	var pods corev1.PodList
	if i.client.List(ctx, i.core("pods", ""), metav1.FormatLabelSelector(&i.repoServer.Spec.Selector), &pods) != nil {
		return "", ""
	}
	for _, p := range pods.Items {
		for _, status := range p.Status.ContainerStatuses {
			if waiting := status.State.Waiting; status.Name == container && waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
				return p.Name, waiting.Reason
			}
		}
	}
	return "", ""
}
