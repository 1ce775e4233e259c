package translate_test

import (
	"errors"
	"io"
	"maps"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/kube/fake"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
)

// live is an object in a cluster. Its uid changes when it is deleted and made again.
type live struct {
	manifest.Object
	uid int
}

// run is a hook Job or Pod, with the cluster as it found it.
type run struct {
	id  string
	saw map[string]live
}

// cluster holds objects by KIND/NAME, and records what ran.
type cluster struct {
	objects map[string]live
	uids    int
	runs    []run
	// failing is the id of the run that fails, if one does.
	failing string
}

func (c *cluster) apply(o manifest.Object) {
	old, exists := c.objects[o.String()]
	if !exists {
		c.uids++
		old.uid = c.uids
	}
	c.objects[o.String()] = live{o, old.uid}
}

// start runs a Job or Pod to its end, and reports whether it succeeded.
func (c *cluster) start(o manifest.Object) bool {
	id := o.Annotations["id"]
	c.runs = append(c.runs, run{id, maps.Clone(c.objects)})
	return id != c.failing
}

// helmClient lets Helm's own actions work on a cluster.
type helmClient struct {
	fake.PrintingKubeClient
	*cluster
	built map[*resource.Info]manifest.Object
	// spared holds the versions of the hooks that were not created, and so have nothing to delete.
	spared map[string]bool
}

func (h *helmClient) Build(reader io.Reader, _ bool) (list kube.ResourceList, _ error) {
	text, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	for _, document := range manifest.Split(string(text)) {
		o, err := manifest.Parse("", document)
		if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		object.SetKind(o.Kind)
		info := &resource.Info{Name: o.Name, Object: object, Client: emptyCluster(), Mapping: &meta.RESTMapping{Scope: meta.RESTScopeRoot}}
		list, h.built[info] = append(list, info), *o
	}
	return list, nil
}

// Create goes on where Helm would fail on a hook that exists, as the manual
// says that the plugin does: a run is replaced, and anything else stays as it is.
func (h *helmClient) Create(list kube.ResourceList) (*kube.Result, error) {
	for _, info := range list {
		o := h.built[info]
		_, exists := h.objects[o.String()]
		delete(h.spared, o.Annotations["version"])
		if hook.Runs(o) {
			delete(h.objects, o.String())
		}
		if !exists || hook.Runs(o) || hook.IsResource(o) {
			h.apply(o)
		} else {
			h.spared[o.Annotations["version"]] = true
		}
	}
	return &kube.Result{}, nil
}

func (h *helmClient) WatchUntilReady(list kube.ResourceList, _ time.Duration) error {
	o := h.built[list[0]]
	if hook.Runs(o) && !h.start(o) {
		return errors.New("the hook failed")
	}
	return nil
}

// Update follows kube.Client.Update, which reads keep from the live object.
func (h *helmClient) Update(original, target kube.ResourceList, _ bool) (*kube.Result, error) {
	wanted := map[string]bool{}
	for _, info := range target {
		h.apply(h.built[info])
		wanted[h.built[info].String()] = true
	}
	for _, info := range original {
		name := h.built[info].String()
		if !wanted[name] && !hook.Kept(h.objects[name].Object) {
			delete(h.objects, name)
		}
	}
	return &kube.Result{}, nil
}

func (h *helmClient) Delete(list kube.ResourceList) (*kube.Result, []error) {
	for _, info := range list {
		o := h.built[info]
		if hook.IsResource(o) || !h.spared[o.Annotations["version"]] {
			delete(h.objects, o.String())
		}
	}
	return &kube.Result{}, nil
}

func (h *helmClient) DeleteWithPropagationPolicy(list kube.ResourceList, _ metav1.DeletionPropagation) (*kube.Result, []error) {
	return h.Delete(list)
}

func has(o manifest.Object, annotation, word string) bool {
	return strings.Contains(","+o.Annotations["argocd.argoproj.io/"+annotation]+",", ","+word+",")
}
