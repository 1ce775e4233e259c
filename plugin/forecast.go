package plugin

import (
	"context"
	"encoding/json"
	"errors"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// Forecast is what Generate would answer. It holds the values of Secrets.
type Forecast struct {
	Release  store.Release
	Decision revision.Decision
	Entry    *store.Entry
	Plan     *translate.Plan
	// Holdings is what the release has in its destination before that sync.
	Holdings *lookup.Holdings

	rendering *rendering
}

// Foresee takes the steps of Generate for an Application as given, and writes
// nothing. Lookups read the destination through that client or, if it is nil, the store alone.
func Foresee(ctx context.Context, r *request.Request, app *application.Application, s store.Store, destination *kube.Client, settings Settings) (*Forecast, error) {
	rel := newRelease(r, app, s, settings, newChartSource(ctx, r))
	if rel.status.Deletion != revision.NotDeleted {
		return nil, errors.New("the Application is being deleted, so no sync will follow")
	}
	if err := checkSpec(app, r); err != nil {
		return nil, err
	}
	memory := &scratch{saved: s, added: map[revision.Record]*store.Entry{}}
	rel.store = memory
	rel.takeOver = func(ctx context.Context) error { return takeOver(ctx, s, memory, rel.id, r.Project) }
	rel.live = lookup.NewLive(destination, application.Destination{Server: application.LocalCluster, Namespace: r.Destination}, settings.Lookup)

	f := &Forecast{Release: rel.id}
	var err error
	f.Plan, err = rel.plan(ctx)
	if err != nil {
		return nil, err
	}
	// The revision is in memory by now, so this is the answer that the plan was made of.
	f.Decision, f.Entry, err = rel.revision(ctx)
	if err != nil {
		return nil, err
	}
	f.rendering, err = rel.newRendering(ctx, f.Decision)
	if err != nil {
		return nil, err
	}
	f.Holdings = f.rendering.holdings
	return f, nil
}

// Key returns an object's key in Holdings.
func (f *Forecast) Key(o manifest.Object) manifest.Key { return f.rendering.key(o) }

// Probe renders the revision once more, with each answer of a lookup passed
// through alter. What differs between two probes shows where a value came from.
func (f *Forecast) Probe(ctx context.Context, install bool, alter func(chart.Query, []manifest.Fields) []manifest.Fields) ([]manifest.Object, error) {
	c, err := f.rendering.source.renderer()
	if err != nil {
		return nil, err
	}
	find := f.rendering.resolver.Lookup(ctx)
	result, err := c.Run(chart.Release{Revision: f.Entry.Record.Number, Install: install, Lookup: func(q chart.Query) ([]manifest.Fields, error) {
		found, err := find(q)
		return alter(q, found), err
	}})
	if err != nil {
		return nil, err
	}
	return manifest.Flatten(result.Objects)
}

// scratch is the store of one release, with every write kept in memory.
type scratch struct {
	saved store.Store
	state *store.State
	added map[revision.Record]*store.Entry
	// movedFrom, if it is set, is the release under which the saved entries still lie.
	movedFrom *store.Release
}

func (m *scratch) Update(ctx context.Context, r store.Release, _ bool, change func(*store.State)) (*store.State, error) {
	if m.state == nil {
		state, err := m.saved.State(ctx, r)
		if err != nil {
			return nil, err
		}
		m.state = state
	}
	// Each call gets a copy of its own, in the form in which the store would give it back.
	text, err := json.Marshal(m.state)
	if err != nil {
		return nil, err
	}
	m.state = &store.State{}
	if err := json.Unmarshal(text, m.state); err != nil {
		return nil, err
	}
	change(m.state)
	return m.state, nil
}

func (m *scratch) Entry(ctx context.Context, r store.Release, record revision.Record) (*store.Entry, error) {
	if entry := m.added[record]; entry != nil {
		return entry, nil
	}
	if m.movedFrom != nil {
		r = *m.movedFrom
	}
	return m.saved.Entry(ctx, r, record)
}

func (m *scratch) Add(_ context.Context, _ store.Release, entry *store.Entry) (*store.Entry, error) {
	m.added[entry.Record] = entry
	return entry, nil
}

func (m *scratch) Move(_ context.Context, from *store.State, to store.Release) error {
	moved := *from
	moved.Release, moved.Ledger = to, from.Ledger.TakenOver()
	m.state, m.movedFrom = &moved, &from.Release
	return nil
}
