// Package watch keeps Argo CD's manifest cache and the ledgers in step with the Applications.
//
// Argo CD caches a plugin's output by its inputs alone, but our answer also
// depends on what has been synced. So when that changes, the Application's keys
// are deleted from Redis. Everything here is idempotent: each replica of the
// repo-server runs its own watch, with no leader. Nothing depends on it for
// safety: without it, a sync may be refused, and no key is replaced.
//
// It may import the other packages under plugin, and the leaves of internal.
package watch

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/store"
)

const (
	firstRetry   = 200 * time.Millisecond
	slowestRetry = 30 * time.Second
	// maxBacklog is how many states of one Application wait while the store is unreachable.
	maxBacklog = 50
)

// Watcher is one running watch.
type Watcher struct {
	store   store.Store
	cache   *Cache
	rate    int
	log     *slog.Logger
	metrics *metrics
	folds   workqueue.TypedRateLimitingInterface[string]
	// wake tells the evictor that something is due.
	wake chan struct{}
	// listed is closed once all Applications have been seen.
	listed chan struct{}

	mutex sync.Mutex
	apps  map[string]*tracked
	// backlog holds, by instance name, what has yet to reach the ledgers.
	backlog map[string]*changes
	// due holds since when each eviction has been waiting.
	due map[string]time.Time
	// behind are the Applications whose turn in a catch-up has not come.
	behind []string
}

// tracked is all that is kept of an Application.
type tracked struct {
	ours     bool
	marks    application.Marks
	lastSync time.Time
	verdicts string
	// refused is set while a change waits for the install.
	refused bool
	// refusal is what generate last answered instead of manifests, or nil.
	refusal *protocol.Refusal
	// places are the releases that the spec names, each with its destination.
	places []store.Release
	// standings are those of the releases, as of the last fold.
	standings []standing
	// cached is set once a key of the Application has been seen in Redis.
	cached bool
}

// changes are states of one Application, oldest first.
type changes struct {
	states     []packed
	trim, gone bool
}

// New returns a watcher that catches up on rate Applications a second.
func New(s store.Store, cache *Cache, rate int, log *slog.Logger) *Watcher {
	w := &Watcher{
		store: s, cache: cache, rate: rate, log: log,
		folds: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, slowestRetry)),
		wake:  make(chan struct{}, 1), listed: make(chan struct{}),
		apps: map[string]*tracked{}, backlog: map[string]*changes{}, due: map[string]time.Time{},
	}
	w.metrics = newMetrics(w)
	w.countFleet()
	return w
}

// Run works until ctx ends. Outages of Redis and of the API server are waited out.
func (w *Watcher) Run(ctx context.Context, listen string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.metrics.serve(ctx, listen) })
	context.AfterFunc(ctx, w.folds.ShutDown)
	for _, loop := range []func(context.Context){
		w.follow, w.evictDue, w.evictRefusals, w.catchUp, w.checkRedis, w.report, w.sweep,
		w.foldNext, w.foldNext, w.foldNext, w.foldNext,
	} {
		group.Go(func() error {
			loop(ctx)
			return nil
		})
	}
	return group.Wait()
}

// changed takes a new state of an Application. The first listing is left to the paced catch-up.
func (w *Watcher) changed(app *application.Application, waiting packed, first bool) {
	name, now := app.Instance(w.store.Client.Namespace), tracked{ours: app.UsesPlugin(), lastSync: app.LastSync()}
	if now.ours {
		now.marks, now.refused, now.refusal = app.Marks(), app.AwaitsInstall(), app.Refusal()
		for _, source := range app.Sources() {
			if source.Ours() {
				now.places = append(now.places, w.store.ReleaseOf(app, app.Release(source)))
			}
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var was tracked
	if known := w.apps[name]; known != nil {
		was = *known
	}
	now.verdicts, now.standings, now.cached = was.verdicts, was.standings, was.cached
	w.apps[name] = &now
	if now.marks.Answer != was.marks.Answer && !first {
		w.evict(name)
	}
	if was.ours && !slices.Equal(was.places, now.places) {
		w.evictWaitingOwners()
	}
	if now.marks.Facts != was.marks.Facts {
		c := w.enqueue(name)
		c.states = append(c.states[max(0, len(c.states)+1-maxBacklog):], waiting)
		entriesChanged := now.marks.Entries != was.marks.Entries && !first
		c.trim = c.trim || entriesChanged
	}
}

// removed takes an Application's disappearance.
func (w *Watcher) removed(name string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if was := w.apps[name]; was != nil && was.ours {
		w.evict(name)
		w.enqueue(name).gone = true
		w.evictWaitingOwners()
	}
	delete(w.apps, name)
}

// evictWaitingOwners lets the Applications that were refused because another had their release ask again.
// It needs the mutex held.
func (w *Watcher) evictWaitingOwners() {
	for name, app := range w.apps {
		if app.refusal == protocol.ErrOwned {
			w.evict(name)
		}
	}
}

// enqueue needs the mutex held.
func (w *Watcher) enqueue(name string) *changes {
	if w.backlog[name] == nil {
		w.backlog[name] = &changes{}
		w.folds.Add(name)
	}
	return w.backlog[name]
}

func (w *Watcher) names(match func(*tracked) bool) (names []string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for name, app := range w.apps {
		if match(app) {
			names = append(names, name)
		}
	}
	return names
}

func (w *Watcher) failed(ctx context.Context, what string, err error, args ...any) {
	if ctx.Err() == nil {
		w.metrics.errors.Inc()
		w.log.Error(what, append(args, "error", err)...)
	}
}

// pause reports whether ctx has outlasted the wait.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// awaitListing reports whether ctx has outlasted the first listing.
func (w *Watcher) awaitListing(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-w.listed:
		return true
	}
}
