package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

const (
	// keptAfterDeletion is how long a deleted release stays in the store. Argo CD
	// does not say whether a deletion removed anything, and it may prove not to have.
	keptAfterDeletion = 7 * 24 * time.Hour
	sweepEvery        = 6 * time.Hour
)

// sweep clears deleted releases out of the store.
func (w *Watcher) sweep(ctx context.Context) {
	for running := w.awaitListing(ctx); running; running = pause(ctx, sweepEvery) {
		if err := w.dropDeleted(ctx, time.Now()); err != nil {
			w.failed(ctx, "cannot sweep the store", err)
		}
	}
}

func (w *Watcher) dropDeleted(ctx context.Context, now time.Time) error {
	states, err := w.store.States(ctx, "")
	faults := []error{err}
	for _, state := range states {
		deleted := state.Ledger.Current().State == revision.Deleted
		if !deleted || now.Sub(state.Ledger.Deleted()) < keptAfterDeletion {
			continue
		}
		faults = append(faults, w.drop(ctx, state))
	}
	return errors.Join(faults...)
}

// drop spares a release whose Application is back, and one that has left a kept
// Secret: the next install must find that, as a kept claim may depend on it.
func (w *Watcher) drop(ctx context.Context, state *store.State) error {
	app, err := application.Get(ctx, w.store.Client, state.Release.App)
	if app != nil || err != nil {
		return err
	}
	entry, err := w.store.Entry(ctx, state.Release, state.Ledger.Applied)
	if err != nil || leavesSecret(entry) {
		return err
	}
	w.log.Info("dropping a deleted release", "application", state.Release.App, "release", state.Release.Name)
	return w.store.Drop(ctx, state.Release)
}

func leavesSecret(entry *store.Entry) bool {
	if entry == nil {
		return false
	}
	objects, _ := manifest.Flatten(entry.Objects) // it was flattened before it was stored
	for _, carried := range entry.Carried {
		objects = append(objects, carried.Object)
	}
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return o.Is("", "Secret") && hook.Kept(o) })
}
