package watch

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	refusalsEvery = 200 * time.Millisecond
	checkEvery    = 2 * time.Second
)

// repeats are when an eviction is done again, since a render that was under way
// writes its result afterwards: soon as a rule, and within Argo CD's timeout at worst.
var repeats = []time.Duration{3 * time.Second, 65 * time.Second}

// evict needs the mutex held.
func (w *Watcher) evict(name string) {
	w.makeDue(name)
	for _, delay := range repeats {
		time.AfterFunc(delay, func() {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.makeDue(name)
		})
	}
}

// makeDue needs the mutex held.
func (w *Watcher) makeDue(names ...string) {
	for _, name := range names {
		if w.due[name].IsZero() {
			w.due[name] = time.Now()
		}
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// evictDue serves all that is due with one pass over Redis, and repeats a pass that fails.
func (w *Watcher) evictDue(ctx context.Context) {
	for wait := firstRetry; ; {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		w.mutex.Lock()
		batch := w.due
		w.due = map[string]time.Time{}
		w.mutex.Unlock()
		err := w.evictBatch(ctx, batch)
		if err == nil {
			wait = firstRetry
			continue
		}
		if wait == firstRetry {
			w.failed(ctx, "cannot evict from Redis; trying until it works", err)
		}
		w.mutex.Lock()
		maps.Copy(w.due, batch)
		w.makeDue()
		w.mutex.Unlock()
		pause(ctx, wait)
		wait = min(2*wait, checkEvery)
	}
}

func (w *Watcher) evictBatch(ctx context.Context, batch map[string]time.Time) error {
	if len(batch) == 0 {
		return nil
	}
	w.metrics.busySince.Store(slices.MinFunc(slices.Collect(maps.Values(batch)), time.Time.Compare).UnixNano())
	// What falls due meanwhile joins the rest of this pass, so that no key waits for longer than one pass takes.
	evicted, err := w.cache.EvictIf(ctx, func(name string) bool {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		return !batch[name].IsZero() || !w.due[name].IsZero()
	})
	if err != nil {
		return err
	}
	w.metrics.busySince.Store(0)
	for _, since := range batch {
		w.metrics.latency.Observe(time.Since(since).Seconds())
	}
	for name, keys := range evicted {
		w.metrics.evictions.Add(float64(keys))
		w.log.Info("evicted", "application", name, "keys", keys)
	}
	w.noteCached(evicted)
	return nil
}

// evictRefusals keeps Argo CD from counting three failures, after which it
// answers with the cached error. Its one refresh at the end of the install can
// come before the eviction for that, and the change would wait for the next poll.
func (w *Watcher) evictRefusals(ctx context.Context) {
	for wait := refusalsEvery; pause(ctx, wait); {
		start := time.Now()
		if names := w.names(func(app *tracked) bool { return app.refused }); len(names) > 0 {
			_, _ = w.cache.Evict(ctx, names) // checkRedis reports an outage
		}
		wait = max(refusalsEvery, 10*time.Since(start)) // so a large Redis is not kept scanning
	}
}

// startCatchUp puts the Applications that synced last first, as they are the likeliest to be stale.
func (w *Watcher) startCatchUp() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.behind = slices.DeleteFunc(slices.Collect(maps.Keys(w.apps)), func(name string) bool { return !w.apps[name].ours })
	slices.SortFunc(w.behind, func(a, b string) int { return w.apps[b].lastSync.Compare(w.apps[a].lastSync) })
}

// catchUp is paced so that the repo-server does not have to render everything at once.
func (w *Watcher) catchUp(ctx context.Context) {
	for running := w.awaitListing(ctx); running; running = pause(ctx, time.Second) {
		w.mutex.Lock()
		if n := min(w.rate, len(w.behind)); n > 0 && w.metrics.busySince.Load() == 0 {
			w.makeDue(w.behind[:n]...)
			w.behind = w.behind[n:]
		}
		w.mutex.Unlock()
	}
}

// checkRedis catches up when another server answers, since a replica may have missed deletions.
func (w *Watcher) checkRedis(ctx context.Context) {
	last, down := "", false
	for running := true; running; running = pause(ctx, checkEvery) {
		id, err := w.cache.ServerID(ctx)
		if err != nil {
			if !down {
				w.failed(ctx, "cannot reach Redis", err)
			}
			w.metrics.redisUp.Set(0)
			down = true
			continue
		}
		replaced := last != "" && id != last
		mayBeReplaced := down && id == unknownServer
		if replaced || mayBeReplaced {
			w.log.Info("Redis has restarted or failed over; catching up")
			w.startCatchUp()
		}
		w.metrics.redisUp.Set(1)
		last, down = id, false
	}
}
