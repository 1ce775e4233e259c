package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Argo CD gives a plugin one source's files, so paths such as $values/a.yaml
// cannot stay. A chart from a repository trades places with its values: the
// source becomes the Git repository, and the plugin pulls the chart. A chart in
// that same Git repository only needs its paths rewritten.

const usualRef = "values"

// mapPaths returns source.helm with each local file's path passed through change.
func mapPaths(helm *yaml.Node, change func(string) string) *yaml.Node {
	changed := func(n *yaml.Node) *yaml.Node {
		if text(n) == "" || strings.Contains(n.Value, "://") {
			return n
		}
		return retext(n, change(n.Value))
	}
	for _, key := range []string{"valueFiles", "fileParameters"} {
		list := get(helm, key)
		var content []*yaml.Node
		for _, item := range items(list) {
			if isMapping(item) {
				content = append(content, with(item, "path", changed(get(item, "path"))))
			} else {
				content = append(content, changed(item))
			}
		}
		helm = with(helm, key, withContent(list, content))
	}
	return helm
}

func sameTree(a, b *yaml.Node) bool {
	tree := func(source *yaml.Node) [2]string {
		return [2]string{strings.TrimSuffix(text(source, "repoURL"), ".git"), cmp.Or(text(source, "targetRevision"), "HEAD")}
	}
	return tree(a) == tree(b)
}

// checkVariables refuses variables that describe the source, which is about to
// become another.
func checkVariables(helm *yaml.Node) (err error) {
	for _, key := range []string{"valueFiles", "parameters", "fileParameters"} {
		walk(get(helm, key), func(n *yaml.Node) {
			for _, variable := range []string{"ARGOCD_APP_REVISION", "ARGOCD_APP_SOURCE_"} {
				if strings.Contains(n.Value, variable) {
					err = fmt.Errorf("$%s* describes the chart under native Helm, but the Git source under the plugin: write the value out", variable)
				}
			}
		})
	}
	return err
}

// resolveRefs returns helm with no path that names another source.
func (f *forward) resolveRefs(helm *yaml.Node, sources []*yaml.Node) (*yaml.Node, error) {
	var own []string
	var refs []int
	resolved := mapPaths(helm, func(file string) string {
		first, rest, _ := strings.Cut(file, "/")
		i := slices.IndexFunc(sources, func(source *yaml.Node) bool { return get(source, "ref") != nil && "$"+text(source, "ref") == first })
		if i < 0 {
			own = append(own, file)
			return file
		}
		refs = append(refs, i)
		return "/" + rest
	})
	hasRefs := slices.ContainsFunc(sources, func(source *yaml.Node) bool { return get(source, "ref") != nil })
	if i := slices.IndexFunc(own, func(file string) bool { return strings.HasPrefix(file, "{{") }); i >= 0 && hasRefs {
		return nil, fmt.Errorf("%s may or may not name another source: write $REF/ or ./ before it", own[i])
	}
	if len(refs) == 0 {
		return helm, nil
	}
	if len(slices.Compact(refs)) > 1 {
		return nil, errors.New("it takes files from several other sources, and a plugin sees one: gather them in one repository")
	}
	f.ref = sources[refs[0]]
	f.rememberRef(refs[0], len(sources))
	switch {
	case text(f.source, "chart") == "" && sameTree(f.source, f.ref):
		return resolved, nil
	case text(f.source, "chart") == "":
		return nil, errors.New("its chart and its values are in different repositories or revisions, and a plugin sees one: publish the chart to a Helm repository, or move the values beside it")
	case len(own) > 0:
		return nil, fmt.Errorf("%s is inside the chart, but the plugin will read files from $%s alone: copy it there", own[0], text(f.ref, "ref"))
	}
	f.pullChart()
	return resolved, checkVariables(helm)
}

func (f *forward) rememberRef(position, count int) {
	if ref := text(f.ref, "ref"); ref != usualRef || text(f.source, "chart") == "" {
		f.memo.Ref = ref
	}
	if text(f.ref, "path") != "" {
		return // it stays
	}
	f.memo.RefName = text(f.ref, "name")
	if position < count-1 {
		f.memo.RefPosition = position + 1
	}
}

func (f *forward) pullChart() {
	f.add(nil, "chart", shapeString, asString(get(f.source, "chart")))
	f.add(nil, "chart-repo", shapeString, asString(get(f.source, "repoURL")))
	f.add(nil, "chart-version", shapeString, asString(cmp.Or(get(f.source, "targetRevision"), str("*"))))
	f.source = pointAt(swap(f.source, "chart", "path", str(".")), get(f.ref, "repoURL"), get(f.ref, "targetRevision"))
	f.note("the plugin now pulls the chart, without Argo CD's credentials: if the repository is private, give the sidecar its login")
}

func pointAt(source, repository, revision *yaml.Node) *yaml.Node {
	source = with(source, "repoURL", repository)
	if revision == nil {
		return without(source, "targetRevision")
	}
	return with(source, "targetRevision", asString(revision))
}

// restoreRefs is the way back: it points paths at a source with a ref, which it
// finds among the others or makes.
func (r *reverse) restoreRefs(others []*yaml.Node) error {
	chart := parameterOf(r.source, "chart")
	if text(chart) == "" && r.memo.Ref == "" {
		return nil
	}
	ref, isNew := r.findRef(others)
	folder := text(r.source, "path")
	r.helm = mapPaths(r.helm, func(file string) string {
		if !strings.HasPrefix(file, "/") {
			if text(chart) == "" {
				return file
			}
			file = strings.TrimSuffix(path.Join("/", folder), "/") + "/" + file
		}
		if isNew {
			r.newRef = ref
		}
		return "$" + text(ref, "ref") + file
	})
	if text(chart) == "" {
		return nil
	}
	repository := parameterOf(r.source, "chart-repo")
	if url := text(repository); url == "" || strings.HasPrefix(url, "@") || strings.HasPrefix(url, "alias:") {
		return errors.New("native Helm needs the repository's URL: put it in chart-repo, and run again")
	}
	// Argo CD writes a registry of charts with no scheme.
	repository = retext(repository, strings.TrimPrefix(repository.Value, "oci://"))
	r.source = pointAt(swap(r.source, "path", "chart", chart), repository, parameterOf(r.source, "chart-version"))
	r.note("Argo CD now pulls the chart: its project must allow that repository, and a private one needs a repository Secret")
	return checkVariables(r.helm)
}

func (r *reverse) findRef(others []*yaml.Node) (ref *yaml.Node, isNew bool) {
	wanted := cmp.Or(r.memo.Ref, usualRef)
	name := wanted
	for n := 2; ; n++ {
		i := slices.IndexFunc(others, func(other *yaml.Node) bool { return text(other, "ref") == name })
		if i < 0 {
			break
		}
		if sameTree(others[i], r.source) {
			return others[i], false
		}
		name = fmt.Sprintf("%s%d", wanted, n)
	}
	ref = with(pointAt(mapping(), get(r.source, "repoURL"), get(r.source, "targetRevision")), "ref", str(name))
	if r.memo.RefName != "" {
		ref = with(ref, "name", str(r.memo.RefName))
	}
	return ref, true
}
