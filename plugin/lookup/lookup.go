// Package lookup answers a template's lookup calls: from the live destination
// where the operator allows it, and otherwise from the release's stored objects.
//
// It may import the other packages under plugin, and the leaves of internal.
package lookup

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/store"
)

// maxLogged bounds the log of a chart that looks up in a loop.
const maxLogged = 100

// Resolver serves the renders of one revision.
type Resolver struct {
	Live   *Live
	Stored *Stored
	// Stamp, if it is set, is shown on the release's own resources.
	Stamp Stamp
	// Hidden, if it is set, picks the objects that no lookup is to find.
	Hidden func(kind, name string) bool

	// Missed is set once the store has had no answer to a lookup.
	Missed bool
	// Calls has each different lookup so far, in order.
	Calls []Call

	known map[chart.Query]bool
}

// Call is one lookup, with what came of it.
type Call struct {
	store.Answer
	// Stored is set if the destination could not be asked.
	Stored bool
	Found  int
}

// Lookup returns the function for chart.Release.
func (r *Resolver) Lookup(ctx context.Context) chart.Lookup {
	r.known, r.Calls = map[chart.Query]bool{}, nil
	return func(q chart.Query) ([]manifest.Fields, error) {
		found, call, err := r.find(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("lookup of %s: %w", Describe(q), err)
		}
		if !r.known[q] {
			r.known[q], r.Calls = true, append(r.Calls, call)
		}
		return found, nil
	}
}

func (r *Resolver) find(ctx context.Context, q chart.Query) ([]manifest.Fields, Call, error) {
	call := Call{Answer: store.Answer{Query: q}}
	found, err := r.Live.Find(ctx, q)
	if found == nil && err == nil {
		call.Stored = true
		found, err = r.Stored.Find(ctx, q)
		r.Missed = r.Missed || len(found) == 0
	}
	if err != nil {
		return nil, call, err
	}
	if r.Hidden != nil {
		found = slices.DeleteFunc(found, func(fields manifest.Fields) bool { return r.Hidden(q.Kind, identity(fields, "name")) })
	}
	call.Found, call.Sum = len(found), Sum(found)
	return found, call, r.stampOwn(ctx, q, found)
}

func (r *Resolver) stampOwn(ctx context.Context, q chart.Query, found []manifest.Fields) error {
	if r.Stamp == (Stamp{}) || len(found) == 0 {
		return nil
	}
	holdings, err := r.Stored.Holdings(ctx)
	if err != nil {
		return err
	}
	for _, fields := range found {
		q.Namespace, q.Name = identity(fields, "namespace"), identity(fields, "name")
		held, own := holdings.Objects[r.Stored.KeyOf(q)]
		// Helm stamps neither hooks nor the objects of crds/.
		if own && !held.Borrowed && hook.IsResource(held.Object) && !held.FromCRDs {
			r.Stamp.put(fields)
		}
	}
	return nil
}

// identity returns the name or the namespace of an object.
func identity(fields manifest.Fields, key string) string {
	metadata, _ := fields["metadata"].(manifest.Fields)
	text, _ := metadata[key].(string)
	return text
}

// Log says where each lookup so far was answered from.
func (r *Resolver) Log() []string {
	lines := map[string]bool{}
	for _, call := range r.Calls[:min(len(r.Calls), maxLogged)] {
		from := "live"
		if call.Stored {
			from = "store"
		}
		lines[fmt.Sprintf("%s: %s, %d found", Describe(call.Query), from, call.Found)] = true
	}
	return slices.Sorted(maps.Keys(lines))
}

// Describe returns KIND NAMESPACE/NAME, with a star for the name of a list.
func Describe(q chart.Query) string {
	if q.Name == "" {
		q.Name = "*"
	}
	return q.Kind + " " + path.Join(q.Namespace, q.Name)
}
