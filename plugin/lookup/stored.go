package lookup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Stored answers lookups with what a release has put in its cluster, going by the store.
type Stored struct {
	Contents revision.Contents
	// Home is the namespace of objects that name none.
	Home string
	// Listed are the objects that Argo CD has seen in the destination.
	Listed []manifest.Key
	// Entry returns a stored revision, or nil if there is none.
	Entry func(context.Context, revision.Record) (*store.Entry, error)
	// Open is used where Entry is not set, and returns a revision's objects alone.
	Open func(context.Context, revision.Record) ([]manifest.Object, error)

	holdings *Holdings
}

func (s *Stored) entry(ctx context.Context, r revision.Record) (*store.Entry, error) {
	if s.Entry != nil {
		return s.Entry(ctx, r)
	}
	objects, err := s.Open(ctx, r)
	return &store.Entry{Record: r, Objects: objects}, err
}

// Find returns nil if nothing matches, as `helm template` does.
func (s *Stored) Find(ctx context.Context, q chart.Query) ([]manifest.Fields, error) {
	holdings, err := s.Holdings(ctx)
	if err != nil {
		return nil, err
	}
	keys := []manifest.Key{s.KeyOf(q)}
	if q.Name == "" {
		keys = slices.DeleteFunc(sortedKeys(holdings.Objects), func(key manifest.Key) bool { return !lists(q, key) })
	}
	var found []manifest.Fields
	for _, key := range keys {
		held, exists := holdings.Objects[key]
		if !exists {
			continue
		}
		fields, err := AsServed(held.Object, key)
		if err != nil {
			return nil, err
		}
		found = append(found, fields)
	}
	return found, nil
}

// lists reports whether a list would have the object. The store has no list of a
// kind without a namespace: a chart would take its own objects for all there are.
func lists(q chart.Query, key manifest.Key) bool {
	sameKind := key.Kind == q.Kind && key.Group == manifest.Group(q.APIVersion)
	inNamespace := key.Namespace == q.Namespace || q.Namespace == ""
	return sameKind && inNamespace && key.Namespace != ""
}

// clusterKinds have no namespace. With no destination to ask, a custom kind is
// taken for one of them if its name starts with Cluster.
var clusterKinds = []string{
	"APIService", "CSIDriver", "CustomResourceDefinition", "GatewayClass", "IngressClass", "MutatingWebhookConfiguration",
	"Namespace", "Node", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
}

func hasNoNamespace(kind string) bool {
	custom := strings.HasPrefix(kind, "Cluster") && kind != "Cluster"
	return custom || slices.Contains(clusterKinds, kind)
}

// Scoped gives a key the namespace that its object has in a cluster.
func (s *Stored) Scoped(key manifest.Key) manifest.Key {
	key.Namespace = cmp.Or(key.Namespace, s.Home)
	if hasNoNamespace(key.Kind) {
		key.Namespace = ""
	}
	return key
}

// KeyOf returns the Scoped key that a lookup by name asks for.
func (s *Stored) KeyOf(q chart.Query) manifest.Key {
	key := manifest.Key{Group: manifest.Group(q.APIVersion), Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}
	// A custom kind that is asked for with no namespace has none, and is held under Home for want of knowing that.
	customClusterKind := q.Namespace == "" && strings.Contains(key.Group, ".") && !strings.HasSuffix(key.Group, ".k8s.io")
	if customClusterKind || hasNoNamespace(key.Kind) {
		return s.Scoped(key)
	}
	return key
}

func sortedKeys(objects map[manifest.Key]Held) []manifest.Key {
	keys := make([]manifest.Key, 0, len(objects))
	for key := range objects {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b manifest.Key) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
	})
	return keys
}
