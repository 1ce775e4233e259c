package lookup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"argocd-helm-lifecycle/internal/helmrecord"
	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/chart"
)

// Policy is what the operator lets templates read, within what RBAC allows.
type Policy struct {
	// Namespaces are patterns for those besides the destination's.
	Namespaces []string
	// ClusterKinds are the kinds without a namespace.
	ClusterKinds []string
	// Kubeconfig reaches remote destinations.
	Kubeconfig string
	// Store is the namespace that is never read.
	Store string
}

// Live reads an Application's destination.
type Live struct {
	policy Policy
	home   string
	// client gives nil for a cluster that the plugin has no credentials for.
	client    func() (*kube.Client, error)
	resources map[chart.Query]*metav1.APIResource
}

// NewLive connects to nothing until it is asked something.
func NewLive(local *kube.Client, destination application.Destination, policy Policy) *Live {
	return &Live{
		policy: policy, home: destination.Namespace, resources: map[chart.Query]*metav1.APIResource{},
		client: sync.OnceValues(func() (*kube.Client, error) {
			switch {
			case destination.Cluster() == application.LocalCluster:
				return local, nil
			case policy.Kubeconfig == "":
				return nil, nil
			}
			return kube.ConnectTo(policy.Kubeconfig, destination.Cluster())
		}),
	}
}

func (l *Live) mayRead(namespace string) bool {
	granted := namespace == l.home || slices.ContainsFunc(l.policy.Namespaces, func(pattern string) bool {
		matches, _ := path.Match(pattern, namespace)
		return matches
	})
	isName := len(validation.IsDNS1123Label(namespace)) == 0
	return granted && isName && namespace != l.policy.Store
}

// MayFind reports whether the operator lets the plugin read a kind that has no namespace.
func (l *Live) MayFind(clusterKind string) bool {
	return slices.Contains(l.policy.ClusterKinds, clusterKind)
}

// Find returns nil if it may not read what is asked for, and otherwise a slice,
// even an empty one. A lookup that is allowed but fails is an error.
func (l *Live) Find(ctx context.Context, q chart.Query) ([]manifest.Fields, error) {
	client, err := l.client()
	if client == nil {
		return nil, err
	}
	resource, err := l.resolve(ctx, client, q)
	if resource == nil {
		return nil, unlessForbidden(err)
	}
	if q.Namespace == "" && q.Name == "" {
		q.Namespace = l.home // a list across namespaces sees this one
	}
	allowed := slices.Contains(l.policy.ClusterKinds, q.Kind)
	if resource.Namespaced {
		allowed = l.mayRead(q.Namespace)
	}
	if !allowed {
		return nil, nil
	}
	var answer manifest.Fields
	err = client.Get(ctx, kube.RefTo(resource, q.Namespace, q.Name), &answer)
	switch {
	case apierrors.IsNotFound(err):
		return []manifest.Fields{}, nil
	case err != nil:
		return nil, unlessForbidden(err)
	case q.Name != "":
		return []manifest.Fields{answer}, nil
	}
	items, _ := answer["items"].([]any)
	found := make([]manifest.Fields, 0, len(items))
	for _, item := range items {
		if fields, ok := item.(manifest.Fields); ok {
			fields["apiVersion"], fields["kind"] = q.APIVersion, q.Kind
			found = append(found, fields)
		}
	}
	return found, nil
}

func (l *Live) resolve(ctx context.Context, client *kube.Client, q chart.Query) (*metav1.APIResource, error) {
	kind := chart.Query{APIVersion: q.APIVersion, Kind: q.Kind}
	if resource, known := l.resources[kind]; known {
		return resource, nil
	}
	resource, err := client.Resolve(ctx, q.APIVersion, q.Kind)
	if err == nil {
		l.resources[kind] = resource
	}
	return resource, err
}

func unlessForbidden(err error) error {
	if err == nil || apierrors.IsForbidden(err) {
		return nil
	}
	return fmt.Errorf("the destination cannot be read: %w", err)
}

// HelmRevision returns the revision at which the Helm CLI has a release
// installed, or 0 if it has none that the plugin may see.
func (l *Live) HelmRevision(ctx context.Context, namespace, release string) (int, error) {
	client, err := l.client()
	if client == nil || !l.mayRead(namespace) {
		return 0, err
	}
	_, number, err := HelmRelease(ctx, client, namespace, release)
	return number, unlessForbidden(err)
}

// HelmRelease finds the Secret in which the Helm CLI keeps a release's last
// revision, by the labels of driver.newSecretsObject in Helm 3.22. It finds none
// if that was uninstalled, or is the plugin's own record.
func HelmRelease(ctx context.Context, client *kube.Client, namespace, release string) (secret string, number int, _ error) {
	items, err := client.ListMetadata(ctx, kube.Ref{Resource: kube.Secrets, Namespace: namespace}, helmrecord.Selector(release))
	var last helmrecord.Labels
	for _, item := range items {
		if labels := helmrecord.Labels(item.Labels); labels.Number() > last.Number() {
			secret, last = item.Name, labels
		}
	}
	if last["status"] == "uninstalled" || last.Own() {
		return "", 0, err
	}
	return secret, last.Number(), err
}
