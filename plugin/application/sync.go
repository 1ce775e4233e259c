package application

import (
	"cmp"
	"reflect"
	"slices"

	"argocd-helm-lifecycle/plugin/revision"
)

// busyWith returns the real sync that is requested or running.
func (a *Application) busyWith() *operation {
	op := a.Operation
	if state := a.State.Operation; op == nil && state != nil && state.running() {
		op = &state.Operation
	}
	if op == nil || op.Sync.DryRun {
		return nil
	}
	return op
}

func (o *operationState) running() bool { return o.Phase == "Running" || o.Phase == "Terminating" }

// isRollback recognises what argocd-server's Rollback asks for: an entry of the history, with the apply strategy.
func (a *Application) isRollback(op *operation) bool {
	for _, entry := range a.State.History {
		if op.Sync.Strategy.Apply != nil && slices.Equal(entry.commits(), op.Sync.commits()) {
			return len(op.Sync.all()) > 0
		}
	}
	return false
}

// sync ignores an operation that came with the Application from a backup.
func (a *Application) sync(release string) *revision.Sync {
	state := a.State.Operation
	if state == nil || state.Operation.Sync.DryRun || state.Started.Before(a.Metadata.Created) {
		return nil
	}
	asked := state.Operation.Sync
	s := &revision.Sync{
		Started: state.Started, Finished: state.Finished, Running: state.running(), Succeeded: state.Phase == "Succeeded",
		Whole: len(asked.Resources) == 0, Rollback: a.isRollback(&state.Operation),
	}
	s.Hooks = s.Whole && asked.Strategy.Apply == nil
	for _, r := range state.Result.Resources {
		record := cmp.Or(r.record(revision.RecordPrefix, release), r.record(revision.AttemptPrefix, release))
		switch {
		case !record.IsZero() && r.Status == "Pruned":
			s.Removed = true
		case !record.IsZero() && r.Status != "PruneSkipped":
			s.Record = record
		case r.lookupWorthy():
			addResult(s, r)
		}
	}
	// A selective sync may leave the record out, and ApplyOutOfSyncOnly does once it is live.
	acted := len(state.Result.Resources) > 0 || s.Succeeded
	if s.Record.IsZero() && acted && !s.Removed && slices.Equal(state.Result.commits(), a.State.Sync.commits()) && a.compared(state.Result.sources) {
		s.Record = a.Target(release)
	}
	s.Removed = s.Removed && s.Record.IsZero() && s.Succeeded
	return s
}

// compared reports whether the status describes these sources.
func (a *Application) compared(synced sources) bool {
	return reflect.DeepEqual(synced.all(), a.State.Sync.ComparedTo.all())
}

func addResult(s *revision.Sync, r resource) {
	switch {
	case r.Status == "Pruned":
		s.Pruned = append(s.Pruned, r.key())
	case r.Status == "PruneSkipped":
		s.Kept = append(s.Kept, r.key())
	case r.Status == "SyncFailed":
	case r.HookType != "":
		s.AppliedHooks = append(s.AppliedHooks, r.key())
	default:
		s.Applied = append(s.Applied, r.key())
	}
}
