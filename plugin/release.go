package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/offline"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// release is one request for the manifests of an Application that exists. All
// its I/O goes through the fields below, so that a model can stand in for the world.
type release struct {
	request  *request.Request
	settings Settings
	id       store.Release
	status   revision.Status
	// replaces is set if the Application has the sync option Replace=true.
	replaces bool

	store      storage
	source     source
	live       *lookup.Live
	readStatus func(context.Context) (revision.Status, error)
	takeOver   func(context.Context) error
}

// storage is the part of store.Store that a release needs.
type storage interface {
	Update(ctx context.Context, r store.Release, create bool, change func(*store.State)) (*store.State, error)
	Entry(ctx context.Context, r store.Release, record revision.Record) (*store.Entry, error)
	Add(ctx context.Context, r store.Release, entry *store.Entry) (*store.Entry, error)
}

// source is the chart with its values.
type source interface {
	// digest identifies the inputs. It and noteReads may change the state.
	digest(*store.State) (string, error)
	// noteReads remembers the files that a render of a digest has read.
	noteReads(state *store.State, digest string, reads helm.Reads) error
	renderer() (renderer, error)
}

type renderer interface {
	Run(chart.Release) (chart.Result, error)
	Label() string
}

// plan returns what the next sync is to do.
func (rel *release) plan(ctx context.Context) (*translate.Plan, error) {
	d, entry, err := rel.revision(ctx)
	if err != nil {
		return nil, err
	}
	if err := rel.checkVacant(d, entry); err != nil {
		return nil, err
	}
	return rel.translate(ctx, d, entry)
}

// revision returns the decision with its entry.
func (rel *release) revision(ctx context.Context) (revision.Decision, *store.Entry, error) {
	d, err := rel.decide(ctx, revision.Record{})
	if err != nil {
		return d, nil, err
	}
	entry, err := rel.entry(ctx, d)
	if !errors.Is(err, errOutdated) {
		return d, entry, err
	}
	d, err = rel.decide(ctx, d.Record)
	if err != nil {
		return d, nil, err
	}
	entry, err = rel.entry(ctx, d)
	return d, entry, err
}

// decide saves what the status shows even for a commit that does not render.
// If the answer would be the record to discard, it names a new one in its place.
//
// It starts again in two cases. A ledger that holds nothing may be that of a renamed
// Application, so it first looks for another Application's (a rival), and saves no
// new ledger until then. And if another process has seen a later status, it reads the status again.
func (rel *release) decide(ctx context.Context, discard revision.Record) (revision.Decision, error) {
	helmRevision := sync.OnceValues(func() (int, error) {
		return rel.live.HelmRevision(ctx, rel.request.Namespace, rel.request.ReleaseName)
	})
	// newest is what the ledger had seen before the status was last read. A later read cannot be older.
	var newest revision.Ledger
	for lookedForRivals := false; ; {
		var d revision.Decision
		var refusal error
		var mayBeTaken, statusIsOld bool
		state, err := rel.store.Update(ctx, rel.id, lookedForRivals, func(state *store.State) {
			if state.Ledger.SawSameAs(newest) {
				state.Ledger = state.Ledger.TakenOver() // the Application was restored to an earlier state
			}
			mayBeTaken = state.Ledger.HoldsNothing() && !lookedForRivals
			statusIsOld = state.Ledger.IsNewerThan(rel.status)
			if !mayBeTaken && !statusIsOld {
				d, refusal = rel.ask(state, helmRevision, discard)
			}
		})
		switch {
		case err != nil:
			return d, err
		case mayBeTaken:
			lookedForRivals, err = true, rel.takeOver(ctx)
		case statusIsOld:
			newest = state.Ledger
			rel.status, err = rel.readStatus(ctx)
		default:
			return d, refusal
		}
		if err != nil {
			return d, err
		}
	}
}

// ask puts the request to the ledger, and leaves in the state what that has learnt.
func (rel *release) ask(state *store.State, helmRevision func() (int, error), discard revision.Record) (revision.Decision, error) {
	r := rel.request
	state.Project, state.Ledger = r.Project, state.Ledger.Observe(rel.status)
	digest, err := rel.source.digest(state)
	if err != nil {
		return revision.Decision{}, err
	}
	q := revision.Question{Inputs: offline.Inputs(r, rel.followAPIs(state, digest)), Commit: r.Commit, Adopted: r.AdoptRevision, RollbackOnRevert: r.RollbackOnRevert}
	// Under helm-record the Helm CLI can upgrade the release at any time.
	if state.Ledger.HoldsNothing() || state.Ledger.Current().State == revision.Deleted || r.HelmRecord {
		number, err := helmRevision()
		if err != nil {
			return revision.Decision{}, fmt.Errorf("looking for a release of the Helm CLI: %w", err)
		}
		q.Adopted = max(q.Adopted, number)
	}
	state.Ledger = state.Ledger.Ask(q)
	d, err := state.Ledger.Decide(rel.status, q)
	if err == nil && !d.Used && d.Record == discard {
		state.Ledger.Renders++
		d, err = state.Ledger.Decide(rel.status, q)
	}
	if err == nil {
		state.Ledger = state.Ledger.Offer(q.Commit, d.Record)
	}
	return d, err
}

// lastEntry returns the revision whose delete hooks are due. It is nil for a release that is deployed and not stored.
func (rel *release) lastEntry(ctx context.Context) (entry *store.Entry, deployed bool, _ error) {
	state, err := rel.store.Update(ctx, rel.id, false, func(state *store.State) { state.Ledger = state.Ledger.Observe(rel.status) })
	if err != nil {
		return nil, false, err
	}
	last := cmp.Or(state.Ledger.Last, rel.status.Live)
	if sync := rel.status.Sync; sync != nil {
		last = cmp.Or(sync.Record, last)
	}
	if last.IsZero() {
		// Objects that merely stand in the release's place may be someone else's, whose delete hooks must not run.
		return nil, rel.status.Native, nil
	}
	if last.Operation == revision.Adopted {
		return nil, true, nil
	}
	entry, err = rel.store.Entry(ctx, rel.id, last)
	return entry, true, err
}
