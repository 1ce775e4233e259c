package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// maxNamed is how many objects a refusal names.
const maxNamed = 5

func (rel *release) adoptCommand() string {
	return "`argocd-helm-lifecycle adopt " + rel.request.App + "`"
}

func (rel *release) notStored(record revision.Record) error {
	return fmt.Errorf("revision %d %w, and rendering without it could replace generated values: "+
		"restore the store, or run %s to take the values from the cluster, or set the parameter rerun to a new value to render them anew",
		record.Number, protocol.ErrNotStored, rel.adoptCommand())
}

// checkVacant refuses an install that could destroy something which is there already and has no latch to protect it.
func (rel *release) checkVacant(d revision.Decision, entry *store.Entry) error {
	if d.Event != revision.Install || !atRisk(entry) {
		return nil
	}
	objects, err := manifest.Flatten(entry.Objects)
	if err != nil {
		return err
	}
	var inTheWay []string
	for _, o := range objects {
		key := o.Key(rel.request.Home())
		showsRelease := hook.IsResource(o) || hook.Runs(o) || slices.Contains(entry.Generated, key)
		if showsRelease && slices.Contains(d.Found, key) {
			inTheWay = append(inTheWay, o.String())
		}
	}
	reason := d.Reason
	switch {
	case len(inTheWay) > 0:
		reason = "the namespace has " + someOf(inTheWay) + " already"
	case !d.Standing.Occupied():
		return nil
	}
	return protocol.ErrForeign.With("%s, and an install could replace its generated values. Run %s to carry it on, "+
		"or set the parameter reinstall to a new value to install over it", reason, rel.adoptCommand())
}

// checkLookups refuses a render in which "not found" was a guess that could cost a value.
func (r *rendering) checkLookups(ctx context.Context) error {
	if lost := r.missedEntry(); !lost.IsZero() {
		if r.decision.Rerun || r.decision.Overwrite {
			return nil // the user's word to go on without it
		}
		return r.refuse(ctx, r.notStored(lost))
	}
	generates := slices.ContainsFunc(r.objects, r.generatesInThisSync)
	// unseen are known to exist, and unsure may.
	var unseen, unsure []string
	for _, q := range r.misses() {
		key := r.stored.KeyOf(q)
		couldCost := generates || r.writes(key)
		mayBeOwn := q.Namespace != "" || r.writes(key)
		// The store keeps no Jobs or Pods of hooks, and a chart can take no value from them.
		isRun := hook.Runs(manifest.Object{APIVersion: q.APIVersion, Kind: q.Kind})
		listed := slices.Contains(r.decision.Live, key) && !isRun
		switch {
		case listed && !r.status.Shared:
			unseen = append(unseen, lookup.Describe(q))
		case listed || slices.Contains(r.inventory(), key):
			// It exists, and may be another source's or another owner's.
			if couldCost {
				unseen = append(unseen, lookup.Describe(q))
			}
		case generates && mayBeOwn:
			unsure = append(unsure, lookup.Describe(q))
		}
	}
	foreign := r.decision.Standing.State == revision.Foreign || r.partial()
	switch {
	case r.decision.Overwrite:
		return nil
	case len(unseen) > 0:
		return r.refuse(ctx, protocol.ErrUnseen.With("%s. Run %s, which copies it", someOf(unseen), r.adoptCommand()))
	case len(unsure) > 0 && foreign && r.decision.Event != revision.Install:
		return r.refuse(ctx, protocol.ErrForeign.With("the chart looks up %s, which the plugin cannot see, and would generate values in its place. "+
			"Run %s to keep them, or set the parameter reinstall to a new value to replace them", someOf(unsure), r.adoptCommand()))
	}
	return nil
}

// missedEntry returns a revision that the store has lost and this render would have taken values from, if there is one.
func (r *rendering) missedEntry() revision.Record {
	lost := r.holdings.Lost
	if slices.ContainsFunc(r.resolver.Calls, func(call lookup.Call) bool { return call.Stored }) && !lost.IsZero() {
		return lost
	}
	// An install takes its keys from its earlier tries, and from a release that was taken for lost.
	makesKeys := len(r.again) > 0 && r.decision.Event == revision.Install
	switch {
	case makesKeys && slices.Contains(r.decision.Contents.Tried, lost):
		return lost
	case makesKeys && r.holdings.Predecessor != nil:
		return r.holdings.Predecessor.Lost
	}
	return revision.Record{}
}

// misses returns the lookups that the store could not answer.
func (r *rendering) misses() (queries []chart.Query) {
	for _, call := range r.resolver.Calls {
		if call.Stored && call.Found == 0 && !r.hides(call.Query.Kind, call.Query.Name) {
			queries = append(queries, call.Query)
		}
	}
	return queries
}

// generatesInThisSync reports whether the sync would leave a newly generated value in an object.
func (r *rendering) generatesInThisSync(o manifest.Object) bool {
	return r.isApplied(o) && r.isGenerated(o) && !r.hides(o.Kind, o.Name)
}

// refuse leaves word for adopt of what the chart has asked for.
func (r *rendering) refuse(ctx context.Context, refusal error) error {
	_, err := r.store.Update(ctx, r.id, true, func(state *store.State) { state.NoteAsked(r.misses()) })
	return cmp.Or(err, refusal)
}

// explain adds to a template's error what the lookups may have had to do with it.
func (r *rendering) explain(ctx context.Context, err error) error {
	if refusal := r.checkLookups(ctx); refusal != nil {
		return fmt.Errorf("%w\nWithout it, the chart fails: %w", refusal, err)
	}
	upgrades := r.decision.Record.Operation != revision.Install
	holdsTooLittle := r.holdings.Applied == nil || r.partial()
	switch {
	case upgrades && holdsTooLittle && len(r.misses()) > 0:
		return r.refuse(ctx, protocol.ErrForeign.With("the chart looked up objects that are not in the store: run %s\nWithout them, it fails: %w", r.adoptCommand(), err))
	case slices.ContainsFunc(r.request.Regenerate, func(entry request.Regeneration) bool { return r.isDue(entry) }):
		return fmt.Errorf("%w\nThe parameter regenerate hides an object from this render. If the chart generates values only in an install, set always-install for this revision", err)
	}
	return err
}

// partial reports whether the release may have objects that neither the store nor Argo CD knows of.
func (r *rendering) partial() bool {
	applied := r.holdings.Applied
	switch {
	case r.decision.Overwrite:
		return false
	case !r.holdings.Lost.IsZero():
		return !r.decision.Rerun
	case applied != nil:
		return applied.Partial
	}
	return r.decision.Standing.Untracked()
}

// inventory returns the names that adopt saw, and that the store still cannot answer for.
func (r *rendering) inventory() []manifest.Key {
	if r.holdings.Applied == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.holdings.Applied.Inventory), func(key manifest.Key) bool {
		_, held := r.holdings.Objects[key]
		return held
	})
}

func someOf(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
