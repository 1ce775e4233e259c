package plugin

import (
	"cmp"
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
)

// maxRegenerated bounds the tokens that an entry remembers.
const maxRegenerated = 500

func tokenOf(entry request.Regeneration) string {
	return protocol.Hash(12, entry.Kind, entry.Name, entry.Token)
}

// hides reports whether regenerate keeps an object from this revision's lookups.
func (r *rendering) hides(kind, name string) bool {
	return slices.ContainsFunc(r.request.Regenerate, func(entry request.Regeneration) bool {
		return entry.Names(kind, name) && r.isDue(entry)
	})
}

// isDue reports whether an entry of regenerate is new. With no revision of the
// plugin's to compare with, it may have stood in Git for a year, and is not.
func (r *rendering) isDue(entry request.Regeneration) bool {
	applied := r.holdings.Applied
	if applied == nil || applied.Record.Operation == revision.Adopted {
		return false
	}
	token := tokenOf(entry)
	for key, held := range r.holdings.Objects {
		// A sync that failed later on may have applied the new values.
		if entry.Names(key.Kind, key.Name) && slices.Contains(held.From.Regenerated, token) {
			return false
		}
	}
	return !slices.Contains(applied.Regenerated, token)
}

// regenerated returns the tokens that ask for nothing once this revision is applied.
func (r *rendering) regenerated() (tokens []string) {
	if applied := r.holdings.Applied; applied != nil {
		tokens = slices.Clone(applied.Regenerated)
	}
	for _, entry := range r.request.Regenerations() {
		tokens = append(slices.DeleteFunc(tokens, func(old string) bool { return old == tokenOf(entry) }), tokenOf(entry))
	}
	return tokens[max(0, len(tokens)-maxRegenerated):]
}

// checkRegenerate refuses an entry that would change nothing, so that nobody takes a password for rotated.
func (r *rendering) checkRegenerate() error {
	for _, entry := range r.request.Regenerations() {
		asked := slices.ContainsFunc(r.resolver.Calls, func(call lookup.Call) bool {
			q := call.Query
			return entry.Names(q.Kind, cmp.Or(q.Name, entry.Name)) // a list asks for every name
		})
		if r.isDue(entry) && !asked {
			return fmt.Errorf("parameter regenerate: the chart does not look up %s/%s, so hiding it would change nothing. "+
				"Correct or remove the entry: `argocd-helm-lifecycle status %s` lists the lookups. What only an install hook makes is made anew by reinstall",
				entry.Kind, entry.Name, r.request.App)
		}
	}
	return nil
}
