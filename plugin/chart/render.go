package chart

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"

	"argocd-helm-lifecycle/internal/manifest"
)

// maxOutputBytes stays below the 100 MiB that Argo CD accepts from a plugin.
const maxOutputBytes = 64 << 20

// Release is what templates are told about the revision.
type Release struct {
	Revision int
	Install  bool
	// Lookup answers the template function. If it is nil, every lookup is empty.
	Lookup Lookup
}

// Render returns the objects of `helm template --include-crds`: those of
// crds/, then the rest in Helm's order of kinds. It may be called again.
func (c *Chart) Render(release Release) ([]manifest.Object, error) {
	capabilities, err := c.capabilities()
	if err != nil {
		return nil, err
	}
	secrets := newSecrets(c.values)
	// Templates may change the values that they are given, so they get a copy.
	var beside errgroup.Group
	var crds []manifest.Object
	beside.Go(c.validate)
	beside.Go(func() (err error) {
		crds, err = c.crds()
		return err
	})
	files, renderErr := engine.RenderWithClientProvider(c.helm, c.top(release, capabilities), provider{release.Lookup, secrets})
	if err := cmp.Or(beside.Wait(), renderErr); err != nil {
		return nil, secrets.hide(err)
	}
	objects, err := parseAll(files)
	if err != nil {
		return nil, secrets.hide(err)
	}
	if objects, err = c.source.component.apply(append(crds, objects...)); err != nil {
		return nil, secrets.hide(fmt.Errorf("kustomize: %w", err))
	}
	sortByKind(objects)
	return objects, nil
}

// top mirrors chartutil.ToRenderValues of Helm 3.22, for values that are merged already.
func (c *Chart) top(release Release, capabilities *chartutil.Capabilities) chartutil.Values {
	r := c.source.request
	install := release.Install || r.AlwaysInstall
	return chartutil.Values{
		"Chart":        c.helm.Metadata,
		"Capabilities": capabilities,
		"Values":       chartutil.Values(clone(c.values).(map[string]any)),
		"Release": map[string]any{
			"Name": r.ReleaseName, "Namespace": r.Namespace, "Service": "Helm",
			"Revision": release.Revision, "IsInstall": install, "IsUpgrade": !install,
		},
	}
}

func clone(value any) any {
	switch value := value.(type) {
	case chartutil.Values:
		return chartutil.Values(clone(map[string]any(value)).(map[string]any))
	case map[string]any:
		copied := maps.Clone(value)
		for key, child := range copied {
			copied[key] = clone(child)
		}
		return copied
	case []any:
		copied := slices.Clone(value)
		for i, child := range copied {
			copied[i] = clone(child)
		}
		return copied
	}
	return value
}

// defaultKubeVersion is what Helm 3.22's own builds claim with no cluster. As
// a library it would claim 1.20, which current charts refuse.
const defaultKubeVersion = "1.37.0"

func (c *Chart) capabilities() (*chartutil.Capabilities, error) {
	r := c.source.request
	given := cmp.Or(r.KubeVersion, r.ClusterVersion, defaultKubeVersion)
	version, err := chartutil.ParseKubeVersion(given)
	if err != nil {
		return nil, fmt.Errorf("parameter kube-version: %q is not a version such as 1.30.4", given)
	}
	if strings.Count(version.Version, ".") == 1 {
		version.Version += ".0" // Argo CD sends 1.30 up to version 3.3.2
	}
	if want := c.helm.Metadata.KubeVersion; want != "" && !chartutil.IsCompatibleRange(want, version.Version) {
		return nil, fmt.Errorf("the chart requires Kubernetes %s, and the destination or kube-version says %s", want, version.Version)
	}
	apis := r.APIVersions
	if len(apis) == 0 {
		apis = r.ClusterAPIs
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, apis)
	return capabilities, nil
}

func (c *Chart) crds() ([]manifest.Object, error) {
	if c.source.request.SkipCRDs {
		return nil, nil
	}
	var objects []manifest.Object
	for _, crd := range c.helm.CRDObjects() {
		for _, text := range manifest.Split(string(utf8Text(crd.File.Data))) {
			o, err := manifest.Skim(crd.Filename, text)
			if err != nil {
				return nil, err
			}
			if o != nil {
				o.FromCRDs = true
				objects = append(objects, *o)
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return strings.Compare(a.Source, b.Source) })
	return objects, nil
}

// parseAll reads the documents of every template, on all processors.
func parseAll(files map[string]string) ([]manifest.Object, error) {
	var objects []manifest.Object
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if size += len(files[name]); size > maxOutputBytes {
			return nil, fmt.Errorf("the output passes the limit of %d MiB at %s: split the chart", maxOutputBytes>>20, name)
		}
		if strings.HasSuffix(name, "NOTES.txt") || strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		for _, text := range manifest.Split(files[name]) {
			objects = append(objects, manifest.Object{Source: name, Text: text})
		}
	}
	faults := make([]error, len(objects))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(objects); i = int(next.Add(1)) - 1 {
				var o *manifest.Object
				if o, faults[i] = manifest.Parse(objects[i].Source, objects[i].Text); o != nil {
					objects[i] = *o
				}
			}
		})
	}
	workers.Wait()
	return slices.DeleteFunc(objects, func(o manifest.Object) bool { return o.Kind == "" }), cmp.Or(faults...)
}

// sortByKind mirrors lessByKind of Helm 3.22, and leaves crds/ in front.
func sortByKind(objects []manifest.Object) {
	ranks := map[string]int{}
	for i, kind := range releaseutil.InstallOrder {
		ranks[kind] = i - len(releaseutil.InstallOrder)
	}
	rank := func(o manifest.Object) (int, string) {
		if o.FromCRDs {
			return math.MinInt, ""
		}
		return ranks[o.Kind], o.Kind
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int {
		rankA, kindA := rank(a)
		rankB, kindB := rank(b)
		return cmp.Or(cmp.Compare(rankA, rankB), strings.Compare(kindA, kindB))
	})
}
