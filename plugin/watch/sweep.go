package watch

import (
	"context"
	"errors"
	"time"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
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
		app, err := application.Get(ctx, w.store.Client, state.Release.App)
		if app == nil && err == nil {
			w.log.Info("dropping a deleted release", "application", state.Release.App, "release", state.Release.Name)
			err = w.store.Drop(ctx, state.Release)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
