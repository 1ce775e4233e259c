//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// trackedKinds are inventoried, along with the definitions in the group
// NAMESPACE.example.com and their instances.
var trackedKinds = map[string]schema.GroupVersionResource{
	"ConfigMap":             {Version: "v1", Resource: "configmaps"},
	"PersistentVolumeClaim": {Version: "v1", Resource: "persistentvolumeclaims"},
	"Pod":                   {Version: "v1", Resource: "pods"},
	"Secret":                {Version: "v1", Resource: "secrets"},
	"ServiceAccount":        {Version: "v1", Resource: "serviceaccounts"},
	"Deployment":            {Group: "apps", Version: "v1", Resource: "deployments"},
	"Job":                   {Group: "batch", Version: "v1", Resource: "jobs"},
	"Role":                  {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
	"RoleBinding":           {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
}

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// chartsOwn leaves out the plugin's bookkeeping and Helm's.
const chartsOwn = "app.kubernetes.io/managed-by!=helm-lifecycle,owner!=helm"

const absent = "absent"

// snapshot is a release's objects by "Kind/name", or "other/Kind/name" in its second namespace.
type snapshot map[string]objectState

type objectState struct {
	uid    types.UID
	data   string
	detail string // the part that is the same whichever tool deployed it
}

// inventory says of each object what a step did to it (created, replaced,
// changed or kept), followed by its detail.
type inventory map[string]string

func (r *release) snapshot() snapshot {
	r.t.Helper()
	var objects []unstructured.Unstructured
	eventually(r.t, func() (err error) {
		objects, err = r.objects()
		return err
	})
	result := snapshot{}
	for _, object := range objects {
		bystander := object.GetKind() == "ServiceAccount" && object.GetName() == "default"
		if bystander || len(object.GetOwnerReferences()) > 0 || object.GetDeletionTimestamp() != nil {
			continue
		}
		result[r.identify(&object, result)] = objectState{object.GetUID(), fmt.Sprint(object.Object["data"]), r.detail(&object)}
	}
	return result
}

func (r *release) objects() ([]unstructured.Unstructured, error) {
	options := metav1.ListOptions{LabelSelector: chartsOwn}
	all, err := shared.api.dynamic.Resource(definitions).List(context.Background(), options)
	if err != nil {
		return nil, err
	}
	var objects []unstructured.Unstructured
	resources, group := slices.Collect(maps.Values(trackedKinds)), r.namespace+".example.com"
	for _, definition := range all.Items {
		if plural, own := strings.CutSuffix(definition.GetName(), "."+group); own {
			objects = append(objects, definition)
			resources = append(resources, schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural})
		}
	}
	for _, resource := range resources {
		for _, namespace := range r.namespaces() {
			list, err := shared.api.dynamic.Resource(resource).Namespace(namespace).List(context.Background(), options)
			if err != nil {
				return nil, err
			}
			objects = append(objects, list.Items...)
		}
	}
	slices.SortStableFunc(objects, func(a, b unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return objects, nil
}

// identify numbers generated names by age, as the two tools generate different ones.
func (r *release) identify(object *unstructured.Unstructured, older snapshot) string {
	kind := object.GetKind() + "/"
	if object.GetNamespace() == r.otherNamespace() {
		kind = "other/" + kind
	}
	if object.GetGenerateName() == "" {
		return kind + strings.ReplaceAll(object.GetName(), r.namespace, placeholder)
	}
	for n := 1; ; n++ {
		if id := fmt.Sprint(kind, object.GetGenerateName(), n); older[id].uid == "" {
			return id
		}
	}
}

func (r *release) detail(object *unstructured.Unstructured) string {
	if object.GetKind() != "ConfigMap" {
		return ""
	}
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	var detail strings.Builder
	for _, key := range slices.Sorted(maps.Keys(data)) {
		fmt.Fprintf(&detail, " %s=%.80s", key, strings.ReplaceAll(data[key], r.namespace, placeholder))
	}
	return detail.String()
}

func (now snapshot) since(before snapshot) inventory {
	result := inventory{}
	for id, state := range now {
		switch old, existed := before[id]; {
		case !existed:
			result[id] = "created"
		case old.uid != state.uid:
			result[id] = "replaced"
		case old.data != state.data:
			result[id] = "changed"
		default:
			result[id] = "kept"
		}
		result[id] += state.detail
	}
	return result
}

// has checks the objects that want names, and no others.
func (got inventory) has(want inventory) error {
	var faults []error
	for _, id := range slices.Sorted(maps.Keys(want)) {
		state, exists := got[id]
		if !exists {
			state = absent
		}
		if state != want[id] {
			faults = append(faults, fmt.Errorf("%s is %q, want %q", id, state, want[id]))
		}
	}
	return errors.Join(faults...)
}

// equals also checks that there are no others.
func (got inventory) equals(want inventory) error {
	whole := inventory{}
	for id := range got {
		whole[id] = absent
	}
	maps.Copy(whole, want)
	return got.has(whole)
}

// wantLeft waits until the named objects are as described, relative to an earlier snapshot.
func (r *release) wantLeft(before snapshot, want inventory) {
	r.t.Helper()
	eventually(r.t, func() error { return r.snapshot().since(before).has(want) })
}
