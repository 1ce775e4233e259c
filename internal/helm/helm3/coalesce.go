package helm3

import (
	"fmt"
	"maps"
	"slices"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"argocd-helm-lifecycle/internal/helm"
)

// This file gives the result of chartutil.CoalesceValues in Helm 3.19. There a
// null removes its key whenever the defaults have that key. Since 3.20.1 the
// key stays if its default is null too, and the library has no switch for that.

// coalesce fills values in from the defaults of a chart and its subcharts.
func coalesce(c *helmchart.Chart, values helm.Values) error {
	for key, fallback := range helm.Clone(c.Values) {
		isSubchart := slices.ContainsFunc(c.Dependencies(), func(s *helmchart.Chart) bool { return s.Name() == key })
		// A null for a subchart must last until it meets the subchart's own defaults.
		fill(values, key, fallback, true, !isSubchart)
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
		if err := coalesce(subchart, own); err != nil {
			return err
		}
	}
	return nil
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
		for inner, innerFallback := range fallbacks {
			fill(table, inner, innerFallback, dropInside, dropInside)
		}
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
