package helm3

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"argocd-helm-lifecycle/internal/helm"
)

// merger merges values as Helm 3.19 does. There a null removes its key whenever
// the defaults have that key. Since 3.20.1 the key stays if its default is null
// too, and a null can overwrite what a subchart exports. The library has no
// switch for that, so it only decides which subcharts are enabled.
type merger struct {
	// loaded holds each chart's values.yaml, by a file that its aliases share.
	loaded map[*helmchart.File]helm.Values
	// imported holds the defaults of the charts that importValues has done.
	imported map[*helmchart.Chart]helm.Values
	// imports holds the import-values that are still to be applied.
	imports map[*helmchart.Dependency][]any
}

// newMerger notes what chartutil.ProcessDependenciesWithMerge overwrites, so call it first.
func newMerger(top *helmchart.Chart) *merger {
	m := &merger{
		loaded: map[*helmchart.File]helm.Values{}, imported: map[*helmchart.Chart]helm.Values{}, imports: map[*helmchart.Dependency][]any{},
	}
	m.note(top)
	return m
}

func (m *merger) note(c *helmchart.Chart) {
	m.loaded[c.Raw[0]] = c.Values
	for _, d := range c.Metadata.Dependencies {
		m.imports[d] = d.ImportValues
	}
	for _, subchart := range c.Dependencies() {
		m.note(subchart)
	}
}

func (m *merger) defaults(c *helmchart.Chart) helm.Values {
	if values, done := m.imported[c]; done {
		return values
	}
	return m.loaded[c.Raw[0]]
}

// merge returns the final values of a chart whose dependencies the library has processed.
func (m *merger) merge(top *helmchart.Chart, overrides helm.Values) (helm.Values, error) {
	if err := m.importValues(top); err != nil {
		return nil, err
	}
	values := helm.Clone(overrides)
	return values, m.coalesce(top, values, true)
}

// importValues mirrors processDependencyImportValues.
func (m *merger) importValues(c *helmchart.Chart) error {
	for _, subchart := range c.Dependencies() {
		if err := m.importValues(subchart); err != nil {
			return err
		}
	}
	if c.Metadata.Dependencies == nil {
		return nil
	}
	all, imported := helm.Values{}, helm.Values{}
	if err := m.coalesce(c, all, false); err != nil {
		return err
	}
	for _, d := range c.Metadata.Dependencies {
		for _, entry := range m.imports[d] {
			fillAll(imported, importOf(entry, d.Name, all), false)
		}
		// Helm 3 too applies them only under the first alias of c.
		delete(m.imports, d)
	}
	m.imported[c] = helm.Clone(all)
	fillAll(m.imported[c], imported, false)
	return nil
}

// importOf returns what one entry of import-values gives the parent, or nil.
func importOf(entry any, subchart string, all chartutil.Values) helm.Values {
	child, parent := fmt.Sprint("exports.", entry), "."
	if paths, isMap := entry.(helm.Values); isMap {
		child, parent = fmt.Sprint(paths["child"]), fmt.Sprint(paths["parent"])
	}
	table, err := all.Table(subchart + "." + child)
	if err != nil {
		return nil // Helm only warns
	}
	values := table.AsMap()
	if parent == "." {
		return values
	}
	for _, key := range slices.Backward(strings.Split(parent, ".")) {
		values = helm.Values{key: values}
	}
	return values
}

// coalesce fills values in from the defaults of a chart and its subcharts. It
// mirrors chartutil.CoalesceValues or, without dropNulls, MergeValues.
func (m *merger) coalesce(c *helmchart.Chart, values helm.Values, dropNulls bool) error {
	for key, fallback := range helm.Clone(m.defaults(c)) {
		isSubchart := slices.ContainsFunc(c.Dependencies(), func(s *helmchart.Chart) bool { return s.Name() == key })
		// A null for a subchart must last until it meets the subchart's own defaults.
		fill(values, key, fallback, dropNulls, dropNulls && !isSubchart)
	}
	for _, subchart := range c.Dependencies() {
		if _, found := values[subchart.Name()]; !found {
			values[subchart.Name()] = helm.Values{}
		}
		own, isMap := values[subchart.Name()].(helm.Values)
		if !isMap {
			return fmt.Errorf("the values for the subchart %s must be a mapping", subchart.Name())
		}
		inheritGlobals(own, values)
		if err := m.coalesce(subchart, own, dropNulls); err != nil {
			return err
		}
	}
	return nil
}

// fillAll mirrors coalesceTablesFullKey.
func fillAll(values, fallbacks helm.Values, dropNulls bool) {
	for key, fallback := range fallbacks {
		fill(values, key, fallback, dropNulls, dropNulls)
	}
}

// fill gives one key its fallback. dropNull says whether a null removes that
// key, and dropInside the same of the keys below it.
func fill(values helm.Values, key string, fallback any, dropNull, dropInside bool) {
	value, found := values[key]
	table, valueIsMap := value.(helm.Values)
	fallbacks, fallbackIsMap := fallback.(helm.Values)
	switch {
	case !found:
		values[key] = fallback
	case value == nil && dropNull:
		delete(values, key)
	case valueIsMap && fallbackIsMap:
		fillAll(table, fallbacks, dropInside)
	}
}

// inheritGlobals lays a parent's globals over a subchart's, as coalesceGlobals does.
func inheritGlobals(subchart, parent helm.Values) {
	own, ownIsMap := globalsOf(subchart)
	inherited, inheritedIsMap := globalsOf(parent)
	if !ownIsMap || !inheritedIsMap {
		return
	}
	for key, value := range inherited {
		old, found := own[key]
		table, valueIsMap := value.(helm.Values)
		_, oldIsMap := old.(helm.Values)
		if found && valueIsMap != oldIsMap {
			continue
		}
		own[key] = value
		if valueIsMap {
			// Helm copies one level only, so a subchart's deeper globals reach its parent too.
			own[key] = maps.Clone(table)
			fill(own, key, old, false, false)
		}
	}
	subchart[chartutil.GlobalKey] = own
}

func globalsOf(values helm.Values) (globals helm.Values, isMap bool) {
	value, found := values[chartutil.GlobalKey]
	if !found {
		return helm.Values{}, true
	}
	globals, isMap = value.(helm.Values)
	return globals, isMap
}
