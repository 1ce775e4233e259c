// Package lookup answers a template's lookup calls: from the live destination
// where the operator allows it, and otherwise from the release's stored objects.
package lookup

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
)

// maxLogged bounds the log of a chart that looks up in a loop.
const maxLogged = 100

// Resolver serves one render.
type Resolver struct {
	Live   *Live
	Stored *Stored

	answered map[string]bool
	// Missed is set once the store has had no answer to a lookup.
	Missed bool
}

// Lookup returns the function for chart.Release.
func (r *Resolver) Lookup(ctx context.Context) chart.Lookup {
	r.answered = map[string]bool{}
	return func(q chart.Query) ([]manifest.Fields, error) {
		from := "live"
		found, err := r.Live.Find(ctx, q)
		if found == nil && err == nil {
			from = "store"
			found, err = r.Stored.Find(ctx, q)
			r.Missed = r.Missed || len(found) == 0
		}
		if err != nil {
			return nil, fmt.Errorf("lookup of %s: %w", Describe(q), err)
		}
		if len(r.answered) < maxLogged {
			r.answered[fmt.Sprintf("%s: %s, %d found", Describe(q), from, len(found))] = true
		}
		return found, nil
	}
}

// Log says where each lookup so far was answered from.
func (r *Resolver) Log() []string { return slices.Sorted(maps.Keys(r.answered)) }

// Describe returns KIND NAMESPACE/NAME, with a star for the name of a list.
func Describe(q chart.Query) string {
	if q.Name == "" {
		q.Name = "*"
	}
	return q.Kind + " " + path.Join(q.Namespace, q.Name)
}
