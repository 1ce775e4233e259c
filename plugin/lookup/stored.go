package lookup

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/translate"
)

// Stored is what a release has put in its cluster, going by the store.
type Stored struct {
	Contents revision.Contents
	// Home is the namespace of objects that name none.
	Home string
	// Open returns the objects of a revision.
	Open func(context.Context, revision.Record) ([]manifest.Object, error)

	opened map[revision.Record][]manifest.Object
}

// Find returns nil if nothing matches, as `helm template` does.
func (s *Stored) Find(ctx context.Context, q chart.Query) ([]manifest.Fields, error) {
	matches := map[manifest.Key]manifest.Object{}
	objects, err := s.open(ctx, s.Contents.Applied)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if key := s.scoped(o.Key(s.Home)); asks(q, key) && (translate.IsResource(o) || s.Contents.Applied.Operation == revision.Adopted) {
			matches[key] = o
		}
	}
	for key, owner := range s.Contents.Owners {
		if key = s.scoped(key); !asks(q, key) {
			continue
		}
		if objects, err = s.open(ctx, owner); err != nil {
			return nil, err
		}
		for _, o := range objects {
			if s.scoped(o.Key(s.Home)) == key && (translate.Outlasts(o) || owner.Operation == revision.Adopted) {
				matches[key] = o
			}
		}
	}
	var found []manifest.Fields
	for _, key := range slices.SortedFunc(maps.Keys(matches), func(a, b manifest.Key) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	}) {
		fields, err := asServed(matches[key], key)
		if err != nil {
			return nil, err
		}
		found = append(found, fields)
	}
	return found, nil
}

func (s *Stored) open(ctx context.Context, record revision.Record) ([]manifest.Object, error) {
	objects, known := s.opened[record]
	if known || record.IsZero() {
		return objects, nil
	}
	objects, err := s.Open(ctx, record)
	if err == nil {
		objects, err = manifest.Flatten(objects)
	}
	if err != nil {
		return nil, err
	}
	if s.opened == nil {
		s.opened = map[revision.Record][]manifest.Object{}
	}
	s.opened[record] = objects
	return objects, nil
}

// clusterKinds have no namespace. With no destination to ask, a custom kind is
// taken for one of them if its name starts with Cluster.
var clusterKinds = []string{
	"APIService", "CSIDriver", "CustomResourceDefinition", "GatewayClass", "IngressClass", "MutatingWebhookConfiguration",
	"Namespace", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
}

func (s *Stored) scoped(key manifest.Key) manifest.Key {
	key.Namespace = cmp.Or(key.Namespace, s.Home)
	if slices.Contains(clusterKinds, key.Kind) || strings.HasPrefix(key.Kind, "Cluster") && key.Kind != "Cluster" {
		key.Namespace = ""
	}
	return key
}

func asks(q chart.Query, key manifest.Key) bool {
	return key.Kind == q.Kind && key.Group == manifest.Group(q.APIVersion) && (q.Name == "" || key.Name == q.Name) &&
		(key.Namespace == "" || key.Namespace == q.Namespace || q.Namespace == "" && q.Name == "")
}

// asServed does to an object what the API server would, as far as charts depend on it.
func asServed(o manifest.Object, key manifest.Key) (manifest.Fields, error) {
	fields, err := o.Decode()
	if err != nil {
		return nil, err
	}
	dropNulls(fields)
	if key.Namespace != "" {
		manifest.Child(fields, "metadata")["namespace"] = key.Namespace
	}
	if !o.Is("", "Secret") {
		return fields, nil
	}
	data := manifest.Child(fields, "data")
	for name, value := range data {
		data[name] = strings.NewReplacer("\n", "", "\r", "").Replace(fmt.Sprint(value))
	}
	for name, value := range manifest.Child(fields, "stringData") {
		data[name] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
	}
	if delete(fields, "stringData"); len(data) == 0 {
		delete(fields, "data")
	}
	if kind, _ := fields["type"].(string); kind == "" {
		fields["type"] = "Opaque"
	}
	return fields, nil
}

func dropNulls(fields manifest.Fields) {
	for key, value := range fields {
		if child, ok := value.(manifest.Fields); ok {
			dropNulls(child)
		} else if value == nil {
			delete(fields, key)
		}
	}
}
