package plugin

import (
	"context"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/offline"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// storedOptions adds what was stored with the revision.
func (rel *release) storedOptions(entry *store.Entry, event string) translate.Options {
	options := offline.Options(rel.request, rel.settings.sequencePod(), entry.Record, event)
	options.Rules, options.Earlier = entry.Rules, entry.Earlier
	options.Replaces = rel.replaces
	// Delete hooks are those of the last revision, which is taken to have made its other hooks.
	options.Made = event == translate.Delete
	options.HelmRecord.Uninstall = entry.Helm != nil || entry.EndsHelmRecord
	return options
}

// translate adds what the ledger says of this sync.
func (rel *release) translate(ctx context.Context, d revision.Decision, entry *store.Entry) (*translate.Plan, error) {
	options, course := rel.storedOptions(entry, string(d.Event)), d.Markers.Attempt.Course
	options.Attempt, options.Latch = d.Markers.Attempt.Name(rel.id.Name), rel.latch(d, entry)
	options.Made, options.Resumes, options.Leftovers = course == protocol.Repeat, course == protocol.ResumedInstall, d.Leftovers
	if translate.NeedsBaseline(entry.Objects) {
		baseline, err := rel.baseline(ctx, d)
		if err != nil {
			return nil, err
		}
		options.Baseline = baseline
	}
	record, err := rel.helmRecord(d, entry)
	if err != nil {
		return nil, err
	}
	options.HelmRecord = record
	return translate.Build(entry.Objects, options)
}

// latch leaves out the pair for a chart with nothing to lose, which so pays no extra wave.
func (rel *release) latch(d revision.Decision, entry *store.Entry) (latch translate.Latch) {
	name := rel.id.Name
	if d.Markers.Latched || atRisk(entry) {
		latch.Installed, latch.Tried = d.Markers.Latch.Names(name)
		latch.Guards = d.Event == revision.Install
		if first := d.Markers.Latch.First(); first != d.Markers.Latch {
			latch.First = &translate.Latch{}
			latch.First.Installed, latch.First.Tried = first.Names(name)
		}
	}
	for _, attempt := range d.Markers.StrayAttempts {
		latch.StrayAttempts = append(latch.StrayAttempts, attempt.Name(name))
	}
	for _, stray := range d.Markers.StrayLatches {
		installed, tried := stray.Names(name)
		latch.StrayLatches = append(latch.StrayLatches, translate.Latch{Installed: installed, Tried: tried})
	}
	return latch
}

// atRisk reports whether installing an entry's chart a second time could destroy something.
func atRisk(entry *store.Entry) bool {
	if entry.Rules > 0 {
		return entry.AtRisk
	}
	// Format 1 did not say, so any Secret may hold a generated value.
	return slices.ContainsFunc(entry.Objects, func(o manifest.Object) bool { return o.Is("", "Secret") || o.IsList || hook.HarmfulToRepeat(o) })
}

// baseline returns what conditions are judged against.
func (rel *release) baseline(ctx context.Context, d revision.Decision) (translate.Baseline, error) {
	switch {
	case d.Event == revision.Install:
		return translate.Baseline{}, nil
	case d.Since == d.Record || d.Since.IsZero():
		return translate.Baseline{Same: d.Since == d.Record, Unknown: d.Since.IsZero()}, nil
	}
	entry, err := rel.store.Entry(ctx, rel.id, d.Since)
	if entry == nil {
		return translate.Baseline{Unknown: true}, err
	}
	return translate.Baseline{Objects: entry.Objects}, nil
}
