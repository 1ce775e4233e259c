package plugin

import (
	"context"
	"errors"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// errOutdated means that a revision must be rendered again before its first sync.
var errOutdated = errors.New("an object that the chart looks up keeps changing: refresh the Application")

// entry returns the decided revision from the store, and puts it there first if it is new.
func (rel *release) entry(ctx context.Context, d revision.Decision) (*store.Entry, error) {
	entry, err := rel.store.Entry(ctx, rel.id, d.Record)
	switch {
	case err != nil:
		return nil, err
	case entry != nil && d.Used:
		return entry, nil
	case entry != nil:
		return entry, rel.checkAnswers(ctx, d, entry)
	case d.Used:
		entry, err = rel.reproduce(d.Record)
	default:
		entry, err = rel.newEntry(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	entry.Record, entry.Commit, entry.Rules = d.Record, rel.request.Commit, translate.CurrentRules
	return rel.store.Add(ctx, rel.id, entry)
}

// checkAnswers returns errOutdated if a lookup of an entry would now find something else.
func (rel *release) checkAnswers(ctx context.Context, d revision.Decision, entry *store.Entry) error {
	if len(entry.Answers) == 0 {
		return nil
	}
	r, err := rel.newRendering(ctx, d)
	if err != nil {
		return err
	}
	find := r.resolver.Lookup(ctx)
	for _, answer := range entry.Answers {
		// A running sync may be of this entry and not have said so yet, and then changes the answers itself.
		isSecret := answer.Query.Kind == "Secret" && answer.Query.Name != ""
		if rel.status.Applying() && !isSecret {
			continue
		}
		found, err := find(answer.Query)
		if err != nil {
			return err
		}
		sum := lookup.Sum(found)
		if sum == answer.Sum {
			continue
		}
		mayBeOwnWork := sum == "" || r.renders(entry, answer.Query, sum)
		if !mayBeOwnWork || !rel.status.Applying() {
			return errOutdated
		}
	}
	return nil
}

// renders reports whether an entry has the object that a query names, with the given sum.
func (r *rendering) renders(entry *store.Entry, q chart.Query, sum string) bool {
	key := r.stored.KeyOf(q)
	objects, _ := manifest.Flatten(entry.Objects) // they were flattened when the entry was made
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		if r.key(o) != key {
			return false
		}
		fields, err := lookup.AsServed(o, key)
		return err == nil && lookup.Sum([]manifest.Fields{fields}) == sum
	})
}

// reproduce renders a revision that the store has lost, if that is sure to give what it gave the first time.
func (rel *release) reproduce(record revision.Record) (*store.Entry, error) {
	c, err := rel.source.renderer()
	if err != nil {
		return nil, err
	}
	looked := false
	release := chart.Release{Revision: record.Number, Install: record.Operation == revision.Install}
	release.Lookup = func(chart.Query) ([]manifest.Fields, error) {
		looked = true
		return nil, nil
	}
	first, firstErr := c.Run(release)
	second, secondErr := c.Run(release)
	alike := slices.EqualFunc(first.Objects, second.Objects, func(a, b manifest.Object) bool { return a.Text == b.Text })
	if looked || !alike || errors.Join(firstErr, secondErr) != nil {
		return nil, rel.notStored(record)
	}
	objects, err := manifest.Flatten(first.Objects)
	return &store.Entry{
		Chart: c.Label(), Objects: append([]manifest.Object{}, first.Objects...), Notes: first.Notes, Helm: first.About,
		AtRisk: slices.ContainsFunc(objects, hook.HarmfulToRepeat), Partial: record.Number > 1,
	}, err
}
