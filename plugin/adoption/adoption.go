// Package adoption copies a running release into the store, with a person's
// credentials, so that lookups find what the plugin did not render.
//
// It may import the other packages under plugin, and the leaves of internal.
package adoption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Adoption takes a running release into the store.
type Adoption struct {
	Store store.Store
	App   *application.Application
	// Destination reads the release's objects.
	Destination *kube.Client
	// Release chooses among the Application's sources, and may be empty if there is one.
	Release string
	// Force replaces a stored revision as the answer to lookups.
	Force bool
}

// Adopted describes a finished adoption.
type Adopted struct {
	Release          string
	Revision, Copied int
	// Warning is empty unless something is left for a person to do.
	Warning string
}

// ErrStored means that the store holds the release, so that adopting it would only make a new revision.
var ErrStored = errors.New("there is nothing to adopt")

// findings are what an adoption has read.
type findings struct {
	source  application.Source
	status  revision.Status
	state   *store.State
	running running
}

// opener applies a change to a release's state, and returns the result.
type opener func(r store.Release, change func(*store.State)) (*store.State, error)

func (a Adoption) find(ctx context.Context, open opener) (f findings, err error) {
	f.source, err = a.source()
	if err != nil {
		return f, err
	}
	release := a.Store.ReleaseOf(a.App, cmp.Or(a.Release, a.App.Release(f.source)))
	f.status = a.App.Status(release.Name)
	if f.status.Trying() || f.status.Deletion != revision.NotDeleted {
		return f, errors.New("the Application is being synced or deleted: adopt it once that has ended, or end the sync with `argocd app terminate-op`")
	}
	f.state, err = open(release, func(state *store.State) { state.Ledger = state.Ledger.Observe(f.status) })
	if err != nil {
		return f, err
	}
	if err := a.checkNeeded(ctx, f.state, f.status); err != nil {
		return f, err
	}
	f.running, err = a.readRunning(ctx, f.source, f.state)
	return f, err
}

func (f findings) adopt(ledger revision.Ledger) (revision.Ledger, revision.Record) {
	return ledger.Adopt(max(f.running.revision, f.status.Syncs), f.running.digest(), f.running.hooks)
}

// DryRun returns what Run would, and the names of the objects that it would copy. It writes nothing.
func (a Adoption) DryRun(ctx context.Context) (Adopted, []string, error) {
	f, err := a.find(ctx, func(r store.Release, change func(*store.State)) (*store.State, error) {
		state, err := a.Store.State(ctx, r)
		if err == nil {
			change(state)
		}
		return state, err
	})
	if err != nil {
		return Adopted{}, nil, err
	}
	var names []string
	for _, o := range f.running.objects {
		names = append(names, o.String())
	}
	for _, o := range f.running.borrowed {
		names = append(names, o.String()+", which the chart looks up")
	}
	_, record := f.adopt(f.state.Ledger)
	return Adopted{Release: f.state.Release.Name, Revision: record.Number, Copied: len(names)}, names, nil
}

// Run changes nothing in the destination but one annotation: see protectHooks.
func (a Adoption) Run(ctx context.Context) (Adopted, error) {
	f, err := a.find(ctx, func(r store.Release, change func(*store.State)) (*store.State, error) {
		return a.Store.Update(ctx, r, true, change)
	})
	if err != nil {
		return Adopted{}, err
	}
	release, running := f.state.Release, f.running
	// The entry goes first, so that the ledger never names one that is missing.
	_, record := f.adopt(f.state.Ledger)
	entry := &store.Entry{Record: record, Objects: running.objects, Carried: running.borrowed, Inventory: running.inventory}
	if _, err := a.Store.Add(ctx, release, entry); err != nil {
		return Adopted{}, err
	}
	var moved error
	_, err = a.Store.Update(ctx, release, true, func(state *store.State) {
		if ledger, again := f.adopt(state.Ledger); again == record {
			state.Ledger, state.Asked, state.Project = ledger, nil, a.App.Project()
		} else {
			moved = errors.New("the release changed while it was read: run adopt again")
		}
	})
	if err := cmp.Or(err, moved); err != nil {
		return Adopted{}, err
	}
	warning := a.protectHooks(ctx, running.objects)
	if f.source.Ours() {
		err = a.App.HardRefresh(ctx, a.Store.Client)
	}
	return Adopted{Release: release.Name, Revision: record.Number, Copied: len(running.objects) + len(running.borrowed), Warning: warning}, err
}

func (a Adoption) source() (application.Source, error) {
	var names []string
	var matches []application.Source
	for _, s := range a.App.Charts() {
		names = append(names, a.App.Release(s))
		if a.Release == "" || a.App.Release(s) == a.Release {
			matches = append(matches, s)
		}
	}
	switch {
	case len(names) == 0:
		return application.Source{}, errors.New("the Application has no source with a chart")
	case len(matches) == 0 && len(names) > 1, len(matches) > 1 && a.Release == "":
		return application.Source{}, fmt.Errorf("choose one of the Application's releases with --release-name: %s", strings.Join(names, ", "))
	case len(matches) == 0:
		return a.App.Charts()[0], nil // an .argocd-source file may name the release
	}
	return matches[0], nil
}

// checkNeeded keeps a run over a whole fleet from releasing anew what the plugin already has.
func (a Adoption) checkNeeded(ctx context.Context, state *store.State, status revision.Status) error {
	applied := state.Ledger.Applied
	holdsRevision := !applied.IsZero() && applied.Operation != revision.Adopted
	wasRefused := len(state.Asked) > 0
	if a.Force || status.Native || wasRefused || !holdsRevision {
		return nil
	}
	// Under helm-record, the Helm CLI may have upgraded the release since.
	_, helmRevision, err := lookup.HelmRelease(ctx, a.Destination, cmp.Or(state.Release.Namespace, "default"), state.Release.Name)
	if helmRevision > applied.Number || err != nil {
		return err
	}
	for _, record := range state.Ledger.InUse() {
		entry, err := a.Store.Entry(ctx, state.Release, record)
		if entry == nil || entry.Partial {
			return err
		}
	}
	return fmt.Errorf("revision %d of %s is in the store already, so %w; "+
		"with --force, the next sync is a new revision whose lookups see the objects as they are now", applied.Number, state.Release.Name, ErrStored)
}
