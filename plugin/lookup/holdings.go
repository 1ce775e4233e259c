package lookup

import (
	"context"
	"maps"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Holdings is what a release has in its destination, as far as the store can tell.
type Holdings struct {
	// Objects goes by Scoped keys.
	Objects map[manifest.Key]Held
	// Predecessor holds the objects of a release that was taken for lost, or is nil.
	Predecessor *Holdings
	// Applied is the entry whose resources were last applied, or nil.
	Applied *store.Entry
	// Lost is a revision that has reached the destination and is not in the store, if there is one.
	Lost revision.Record
}

// Held is one object of the Holdings. Its Text is set, and its Body is not.
type Held struct {
	store.Carried
	// From is the entry that has it.
	From *store.Entry
	// Remains is set for what an uninstalled release has left.
	Remains bool
}

// Holdings opens the entries that the contents name, once.
func (s *Stored) Holdings(ctx context.Context) (*Holdings, error) {
	if s.holdings != nil {
		return s.holdings, nil
	}
	b := builder{Stored: s, ctx: ctx, entries: map[revision.Record]*store.Entry{}, listed: map[manifest.Key]bool{}}
	for _, key := range s.Listed {
		b.listed[s.Scoped(key)] = true
	}
	holdings := b.build(s.Contents)
	if b.err != nil {
		return nil, b.err
	}
	s.holdings = holdings
	return holdings, nil
}

// builder keeps the first error, so that its steps read as a list.
type builder struct {
	*Stored
	ctx     context.Context //nolint:containedctx // a builder lives for one call
	entries map[revision.Record]*store.Entry
	listed  map[manifest.Key]bool
	err     error
}

// build goes from the least to the most certain knowledge, each step overriding the ones before.
func (b *builder) build(c revision.Contents) *Holdings {
	h := &Holdings{Objects: map[manifest.Key]Held{}}
	if c.Remains != nil {
		remains := b.build(*c.Remains)
		h.Lost = remains.Lost
		for key, held := range remains.Objects {
			if outlastsUninstall(held.Object) {
				held.Doubtful, held.Remains = true, true
				b.put(h, key, held)
			}
		}
	}
	if c.Predecessor != nil {
		h.Predecessor = b.build(*c.Predecessor)
	}
	for _, r := range c.Tried {
		b.addTried(h, r, slices.Contains(c.Doubtful, r))
	}
	for _, r := range c.Former {
		b.addApplied(h, b.need(h, r), true)
		for key, held := range h.Objects {
			held.UntilPruned = held.UntilPruned || isPrunable(held)
			b.put(h, key, held)
		}
	}
	h.Applied = b.need(h, c.Applied)
	b.addApplied(h, h.Applied, !c.ResourcesOnly)
	for key, owner := range c.Owners {
		b.addOwned(h, b.Scoped(key), owner)
	}
	return h
}

// put holds an object if it is likely enough to be there, and otherwise forgets its key.
//
// A doubtful Secret or ConfigMap counts as there, since to miss one would
// generate its values anew. The render then makes sure that it exists.
func (b *builder) put(h *Holdings, key manifest.Key, held Held) {
	holdsValues := held.Is("", "Secret") || held.Is("", "ConfigMap")
	mayBeGone := held.Doubtful && !holdsValues
	switch {
	case b.listed[key]:
		held.Doubtful = false
	case held.UntilPruned || mayBeGone:
		delete(h.Objects, key)
		return
	}
	h.Objects[key] = held
}

// addTried adds what a sync may have applied beyond what its results list.
func (b *builder) addTried(h *Holdings, r revision.Record, doubtful bool) {
	entry := b.open(r)
	if doubtful {
		entry = b.need(h, r)
	}
	if entry == nil {
		return
	}
	for _, o := range entry.Objects {
		key := b.Scoped(o.Key(b.Home))
		// Where the values come from Git alone, nothing is lost by taking the object for absent.
		wasFound := slices.ContainsFunc(entry.Answers, func(a store.Answer) bool { return a.Sum != "" && b.KeyOf(a.Query) == key })
		irreplaceable := wasFound || slices.Contains(entry.Generated, key)
		mayBeLost := doubtful && irreplaceable
		likely := mayBeLost || b.listed[key]
		stays := hook.IsResource(o) || leftBy(r, o)
		if likely && stays {
			b.put(h, key, Held{Carried: store.Carried{Object: o, Doubtful: true}, From: entry})
		}
	}
}

// addApplied adds an entry's resources and, with lasting, also what it carries and what its hooks leave.
func (b *builder) addApplied(h *Holdings, entry *store.Entry, lasting bool) {
	if entry == nil {
		return
	}
	if lasting {
		for _, carried := range entry.Carried {
			carried.Text, carried.Body = carried.Body, ""
			b.put(h, b.Scoped(carried.Key(b.Home)), Held{Carried: carried, From: entry})
		}
	}
	for _, o := range entry.Objects {
		key := b.Scoped(o.Key(b.Home))
		_, exists := h.Objects[key]
		parsed, _ := hook.Parse(o)
		replaces := !exists || parsed.Has(hook.BeforeCreation)
		switch {
		case hook.IsResource(o) || entry.Record.Operation == revision.Adopted:
			h.Objects[key] = Held{Carried: store.Carried{Object: o}, From: entry}
		case lasting && replaces && leftBy(entry.Record, o):
			// The results that would confirm it may never have been seen.
			b.put(h, key, Held{Carried: store.Carried{Object: o, Doubtful: true}, From: entry})
		}
	}
}

// addOwned adds an object that a sync's results list.
func (b *builder) addOwned(h *Holdings, key manifest.Key, owner revision.Record) {
	if owner.IsZero() {
		delete(h.Objects, key)
		return
	}
	entry := b.need(h, owner)
	if entry == nil {
		return
	}
	delete(h.Objects, key)
	for _, carried := range entry.Carried {
		if b.Scoped(carried.Key(b.Home)) == key {
			carried.Text, carried.Body = carried.Body, ""
			h.Objects[key] = Held{Carried: carried, From: entry}
		}
	}
	for _, o := range entry.Objects {
		if b.Scoped(o.Key(b.Home)) != key {
			continue
		}
		if hook.Outlasts(o) || owner.Operation == revision.Adopted {
			h.Objects[key] = Held{Carried: store.Carried{Object: o}, From: entry}
		} else {
			delete(h.Objects, key)
		}
	}
}

// need is open for an entry whose absence could hide an object.
func (b *builder) need(h *Holdings, r revision.Record) *store.Entry {
	entry := b.open(r)
	if entry == nil && r.Number > h.Lost.Number {
		h.Lost = r
	}
	return entry
}

// open returns an entry with its Lists flattened, or nil.
func (b *builder) open(r revision.Record) *store.Entry {
	entry, opened := b.entries[r]
	if opened || r.IsZero() || b.err != nil {
		return entry
	}
	entry, b.err = b.entry(b.ctx, r)
	if entry != nil {
		flat := *entry
		flat.Objects, b.err = manifest.Flatten(entry.Objects)
		entry = &flat
	}
	b.entries[r] = entry
	return entry
}

// leftBy reports whether a first sync of a revision makes a hook and leaves it there.
func leftBy(r revision.Record, o manifest.Object) bool {
	parsed, isHelmHook := hook.Parse(o)
	event := string(r.Operation)
	ofEvent := !isHelmHook || parsed.On("pre-"+event, "post-"+event)
	return ofEvent && hook.Outlasts(o) && !hook.Runs(o)
}

// isPrunable reports whether a resource goes once it is no longer rendered.
func isPrunable(held Held) bool {
	return !held.Borrowed && !outlastsUninstall(held.Object)
}

func outlastsUninstall(o manifest.Object) bool {
	return !hook.IsResource(o) || hook.Kept(o) || o.FromCRDs
}

// Carry returns what a new revision with the given objects must keep of the holdings.
func (s *Stored) Carry(h *Holdings, rendered []manifest.Object) (carried []store.Carried) {
	left := maps.Clone(h.Objects)
	for _, o := range rendered {
		if hook.IsResource(o) {
			delete(left, s.Scoped(o.Key(s.Home)))
		}
	}
	for _, key := range sortedKeys(left) {
		c := left[key].Carried
		c.UntilPruned = c.UntilPruned || isPrunable(left[key])
		c.Body, c.Text = c.Text, ""
		carried = append(carried, c)
	}
	return carried
}

// Identities returns the release's own objects that are sure to be there, without their texts.
func (h *Holdings) Identities() (objects []manifest.Object) {
	for _, key := range sortedKeys(h.Objects) {
		if held := h.Objects[key]; !held.Borrowed && !held.Doubtful {
			held.Text = ""
			objects = append(objects, held.Object)
		}
	}
	return objects
}
