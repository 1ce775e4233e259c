package watch

import (
	"context"
	"time"

	"argocd-helm-lifecycle/plugin/store"
)

const reportEvery = 30 * time.Second

// report tells doctor whether this watch sees Argo CD's cache.
func (w *Watcher) report(ctx context.Context) {
	for running, wait := w.awaitListing(ctx), checkEvery; running; running = pause(ctx, wait) {
		keys, err := w.cache.Count(ctx)
		w.noteCached(keys)
		report := store.Report{
			Time:         time.Now(),
			Applications: len(w.names(func(*tracked) bool { return true })),
			Cached:       len(w.names(func(app *tracked) bool { return app.cached })),
		}
		if err != nil {
			report.Error = err.Error()
		}
		if err := w.store.PutReport(ctx, report); err != nil {
			w.failed(ctx, "cannot write the report", err)
		}
		if wait = min(2*wait, reportEvery); report.Cached > 0 && err == nil {
			wait = reportEvery
		}
	}
}

func (w *Watcher) noteCached(keys map[string]int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for name := range keys {
		if app := w.apps[name]; app != nil {
			app.cached = true
		}
	}
}
