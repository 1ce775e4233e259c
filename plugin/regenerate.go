package plugin

import (
	"cmp"
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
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

// rotatedSince reports whether regenerate has replaced values that an earlier
// entry still has. To restore its objects would bring a leaked password back.
func (r *rendering) rotatedSince(old *store.Entry) bool {
	return slices.ContainsFunc(r.regenerated(), func(token string) bool { return !slices.Contains(old.Regenerated, token) })
}

// checkRegenerate refuses an entry that would change nothing, so that nobody takes a password for rotated.
func (r *rendering) checkRegenerate() error {
	for _, entry := range r.request.Regenerations() {
		if !r.isDue(entry) {
			continue
		}
		if reason := r.whyInVain(entry); reason != "" {
			return fmt.Errorf("parameter regenerate: %s. Correct or remove the entry: `argocd-helm-lifecycle status %s` lists the lookups. "+
				"What only an install hook makes is made anew by reinstall", reason, r.request.App)
		}
	}
	return nil
}

// whyInVain says why hiding an entry's object gives it no new values, or returns "".
func (r *rendering) whyInVain(entry request.Regeneration) string {
	name := entry.Kind + "/" + entry.Name
	asked := slices.ContainsFunc(r.resolver.Calls, func(call lookup.Call) bool {
		q := call.Query
		return entry.Names(q.Kind, cmp.Or(q.Name, entry.Name)) // a list asks for every name
	})
	if !asked {
		return fmt.Sprintf("the chart does not look up %s, so hiding it would change nothing", name)
	}
	// A chart may well look up one object to decide on the values of another, so one that it does not render passes.
	rendered := slices.DeleteFunc(slices.Clone(r.objects), func(o manifest.Object) bool { return !entry.Names(o.Kind, o.Name) })
	applied := slices.DeleteFunc(slices.Clone(rendered), func(o manifest.Object) bool { return !r.isApplied(o) })
	switch {
	case len(rendered) == 0:
		return ""
	case len(applied) == 0:
		return fmt.Sprintf("%s is a hook that this %s does not run, so it would keep its values while other objects got new ones", name, r.decision.Event)
	case !slices.ContainsFunc(applied, r.changes):
		return fmt.Sprintf("%s comes out as it is even when it is hidden, so the chart's values may set what it holds", name)
	}
	return ""
}

// isApplied reports whether the revision's first sync writes an object.
func (r *rendering) isApplied(o manifest.Object) bool {
	h, isHelmHook := hook.Parse(o)
	event := string(r.decision.Event)
	return !isHelmHook || h.On("pre-"+event, "post-"+event)
}

// changes reports whether an object's content differs from the one that is held.
func (r *rendering) changes(o manifest.Object) bool {
	key := r.key(o)
	held, isHeld := r.holdings.Objects[key]
	if !isHeld {
		return true
	}
	before, beforeErr := lookup.AsServed(held.Object, key)
	after, afterErr := lookup.AsServed(o, key)
	return cmp.Or(beforeErr, afterErr) != nil || lookup.Sum([]manifest.Fields{before}) != lookup.Sum([]manifest.Fields{after})
}
