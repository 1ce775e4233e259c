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

// Run changes nothing in the destination but one annotation: see protectHooks.
func (a Adoption) Run(ctx context.Context) (Adopted, error) {
	source, err := a.source()
	if err != nil {
		return Adopted{}, err
	}
	release := a.Store.ReleaseOf(a.App, cmp.Or(a.Release, a.App.Release(source)))
	status := a.App.Status(release.Name)
	if status.Busy || status.Deletion != revision.NotDeleted {
		return Adopted{}, errors.New("the Application is being synced or deleted: adopt it once that has ended")
	}
	state, err := a.Store.Update(ctx, release, true, func(state *store.State) { state.Ledger = state.Ledger.Observe(status) })
	if err != nil {
		return Adopted{}, err
	}
	if err := a.checkNeeded(ctx, state, status); err != nil {
		return Adopted{}, err
	}
	running, err := a.readRunning(ctx, source, state)
	if err != nil {
		return Adopted{}, err
	}
	adopt := func(ledger revision.Ledger) (revision.Ledger, revision.Record) {
		return ledger.Adopt(max(running.revision, status.Syncs), running.digest(), running.hooks)
	}
	// The entry goes first, so that the ledger never names one that is missing.
	_, record := adopt(state.Ledger)
	entry := &store.Entry{Record: record, Objects: running.objects, Carried: running.borrowed, Inventory: running.inventory}
	if _, err := a.Store.Add(ctx, release, entry); err != nil {
		return Adopted{}, err
	}
	var moved error
	_, err = a.Store.Update(ctx, release, true, func(state *store.State) {
		if ledger, again := adopt(state.Ledger); again == record {
			state.Ledger, state.Asked, state.Project = ledger, nil, a.App.Project()
		} else {
			moved = errors.New("the release changed while it was read: run adopt again")
		}
	})
	if err := cmp.Or(err, moved); err != nil {
		return Adopted{}, err
	}
	warning := a.protectHooks(ctx, running.objects)
	if source.Ours() {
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
	for _, record := range state.Ledger.InUse() {
		entry, err := a.Store.Entry(ctx, state.Release, record)
		if entry == nil || entry.Partial {
			return err
		}
	}
	return fmt.Errorf("revision %d of %s is in the store already, so there is nothing to adopt; "+
		"with --force, the next sync is a new revision whose lookups see the objects as they are now", applied.Number, state.Release.Name)
}
