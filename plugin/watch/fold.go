package watch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/store"
)

// foldNext is a worker that brings the backlog to the store. The queue gives an Application to one worker at a time.
func (w *Watcher) foldNext(ctx context.Context) {
	for {
		name, closed := w.folds.Get()
		if closed {
			return
		}
		w.mutex.Lock()
		c := w.backlog[name]
		delete(w.backlog, name)
		w.mutex.Unlock()
		if err := w.fold(ctx, name, c); err != nil {
			w.failed(ctx, "cannot update the store; trying again", err, "application", name)
			w.putBack(name, c)
		} else {
			w.folds.Forget(name)
		}
		w.folds.Done(name)
	}
}

func (w *Watcher) putBack(name string, c *changes) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if newer := w.backlog[name]; newer != nil {
		c.states, c.trim, c.gone = append(c.states, newer.states...), c.trim || newer.trim, c.gone || newer.gone
	}
	w.backlog[name] = c
	w.folds.AddRateLimited(name)
}

func (w *Watcher) fold(ctx context.Context, name string, c *changes) error {
	if c == nil {
		return nil
	}
	states, err := openAll(c.states)
	if err != nil {
		return err
	}
	var releases []store.Release
	for _, app := range states {
		for _, release := range app.Releases() {
			if r := w.store.ReleaseOf(app, release); !slices.Contains(releases, r) {
				releases = append(releases, r)
			}
		}
	}
	var verdicts strings.Builder
	var standings []standing
	var faults []error
	for _, r := range releases {
		state, err := w.foldRelease(ctx, r, states, c.trim && !c.gone)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		verdicts.WriteString(state.Ledger.Verdict())
		if last := states[len(states)-1]; w.isOf(last, r) {
			standings = append(standings, standingOf(last, state))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	app := w.apps[name]
	if app == nil {
		return nil
	}
	if app.verdicts != "" && app.verdicts != verdicts.String() {
		w.evict(name)
	}
	app.verdicts, app.standings = verdicts.String(), standings
	return nil
}

// foldRelease starts no ledger: only generate knows that a release is real.
func (w *Watcher) foldRelease(ctx context.Context, r store.Release, states []*application.Application, trim bool) (*store.State, error) {
	state, err := w.store.Update(ctx, r, false, func(state *store.State) {
		for _, app := range states {
			if w.store.ReleaseOf(app, r.Name) == r {
				state.Project, state.Ledger = app.Project(), state.Ledger.Observe(app.Status(r.Name))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	// A sync that has not shown its record yet may be of any entry.
	last := states[len(states)-1]
	if trim && !last.Status(r.Name).Busy {
		err = w.store.Trim(ctx, state, last.Target(r.Name))
	}
	return state, err
}
