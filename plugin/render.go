package plugin

import (
	"cmp"
	"context"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// maxAnswers bounds what an entry keeps of a chart that looks up in a loop.
const maxAnswers = 200

// rendering is the making of one new entry.
type rendering struct {
	*release
	decision revision.Decision
	stored   *lookup.Stored
	holdings *lookup.Holdings
	resolver *lookup.Resolver

	// objects are those of the render, with Lists flattened.
	objects []manifest.Object
	// again holds the objects that came out differently in a second render, as they did there.
	again map[manifest.Key]manifest.Object
}

func (rel *release) newRendering(ctx context.Context, d revision.Decision) (*rendering, error) {
	r := &rendering{release: rel, decision: d}
	r.stored = &lookup.Stored{
		Contents: d.Contents, Home: rel.request.Home(), Listed: d.Live,
		Entry: func(ctx context.Context, record revision.Record) (*store.Entry, error) {
			return rel.store.Entry(ctx, rel.id, record)
		},
	}
	r.resolver = &lookup.Resolver{
		Live: rel.live, Stored: r.stored, Hidden: r.hides,
		Stamp: lookup.Stamp{Release: rel.request.ReleaseName, Namespace: rel.request.Namespace},
	}
	var err error
	r.holdings, err = r.stored.Holdings(ctx)
	return r, err
}

func (r *rendering) key(o manifest.Object) manifest.Key { return r.stored.Scoped(o.Key(r.stored.Home)) }

// newEntry makes a revision that no sync has used.
func (rel *release) newEntry(ctx context.Context, d revision.Decision) (*store.Entry, error) {
	r, err := rel.newRendering(ctx, d)
	if err != nil {
		return nil, err
	}
	entry, err := r.restore(ctx)
	if entry == nil && err == nil {
		entry, err = r.render(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := r.skipForeignCRDs(ctx, entry); err != nil {
		return nil, err
	}
	entry.Earlier, entry.Carried = r.earlier(), r.stored.Carry(r.holdings, r.objects)
	entry.Partial, entry.Inventory, entry.Regenerated = r.partial(), r.inventory(), r.regenerated()
	r.noteHelmRecord(entry)
	return entry, nil
}

// restore returns the objects that a rollback goes back to, or nil if they must be rendered.
func (r *rendering) restore(ctx context.Context) (*store.Entry, error) {
	if r.decision.RevertsTo.IsZero() {
		return nil, nil
	}
	old, err := r.store.Entry(ctx, r.id, r.decision.RevertsTo)
	if old == nil || r.rotatedSince(old) {
		return nil, err
	}
	r.objects, err = manifest.Flatten(old.Objects)
	return &store.Entry{Chart: old.Chart, Lookups: old.Lookups, Objects: old.Objects, Notes: old.Notes, Helm: old.Helm, AtRisk: atRisk(old)}, err
}

func (r *rendering) render(ctx context.Context) (*store.Entry, error) {
	c, err := r.source.renderer()
	if err != nil {
		return nil, err
	}
	record := r.decision.Record
	release := chart.Release{Revision: record.Number, Install: record.Operation == revision.Install, Lookup: r.resolver.Lookup(ctx)}
	result, err := c.Run(release)
	if err != nil {
		return nil, r.explain(ctx, err)
	}
	r.objects, err = manifest.Flatten(result.Objects)
	if err != nil {
		return nil, err
	}
	// An upgrade behind a latch that has found all it looked for has no use for a second render.
	if release.Install || !r.decision.Markers.Latched || r.resolver.Missed {
		if err := r.renderAgain(c, release); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.checkLookups(ctx), r.checkRegenerate(), r.noteReads(ctx, result), r.noteAPIs(ctx, result)); err != nil {
		return nil, err
	}
	entry := &store.Entry{Chart: c.Label(), Lookups: r.resolver.Log(), Objects: result.Objects, Notes: result.Notes, Helm: result.About}
	entry.AtRisk = len(r.again) > 0 || slices.ContainsFunc(r.objects, hook.HarmfulToRepeat)
	for _, call := range r.resolver.Calls[:min(len(r.resolver.Calls), maxAnswers)] {
		entry.Answers = append(entry.Answers, call.Answer)
		// An upgrade that finds its Secret generates nothing, but an install would.
		entry.AtRisk = entry.AtRisk || keepsSecret(call)
	}
	for _, o := range r.objects {
		if r.isGenerated(o) {
			entry.Generated = append(entry.Generated, r.key(o))
		}
	}
	if release.Install {
		if err := r.keepKeys(entry); err != nil {
			return nil, err
		}
	}
	r.ensureDoubtful(entry)
	return entry, nil
}

func keepsSecret(call lookup.Call) bool { return call.Query.Kind == "Secret" && call.Found > 0 }

// renderAgain finds the generated values: whatever differs when nothing else has.
func (r *rendering) renderAgain(c renderer, release chart.Release) error {
	result, err := c.Run(release)
	if err != nil {
		return err
	}
	objects, err := manifest.Flatten(result.Objects)
	if err != nil {
		return err
	}
	first := map[string]bool{}
	for _, o := range r.objects {
		first[o.Text] = true
	}
	r.again = map[manifest.Key]manifest.Object{}
	for _, o := range objects {
		if !first[o.Text] {
			r.again[r.key(o)] = o
		}
	}
	return nil
}

func (r *rendering) isGenerated(o manifest.Object) bool {
	_, differs := r.again[r.key(o)]
	return differs
}

func (r *rendering) noteReads(ctx context.Context, result chart.Result) error {
	if result.Files.IsZero() {
		return nil
	}
	var raced error
	_, err := r.store.Update(ctx, r.id, true, func(state *store.State) {
		raced = r.source.noteReads(state, r.decision.Record.Digest, result.Files)
	})
	return cmp.Or(err, raced)
}

// ensureDoubtful adds each object that a lookup has found although it may not
// exist, if the chart then left it out. The sync makes it, or changes nothing.
func (r *rendering) ensureDoubtful(entry *store.Entry) {
	for _, call := range r.resolver.Calls {
		key := r.stored.KeyOf(call.Query)
		held := r.holdings.Objects[key]
		if call.Stored && call.Found > 0 && held.Doubtful && !r.writes(key) {
			entry.Objects, r.objects = append(entry.Objects, held.Object), append(r.objects, held.Object)
		}
	}
}

// writes reports whether the render has an object.
func (r *rendering) writes(key manifest.Key) bool {
	return slices.ContainsFunc(r.objects, func(o manifest.Object) bool { return r.key(o) == key })
}
