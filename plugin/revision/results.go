package revision

import (
	"cmp"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// readSync reads the results of the report's operation. target is the record that was last compared.
func readSync(r argo.Report, target Record) *Sync {
	op := r.Operation
	s := &Sync{
		Started: op.Started, Finished: op.Finished, Succeeded: op.Phase == "Succeeded",
		Whole: !op.Selective, Hooks: !op.Selective && !op.ApplyOnly, Rollback: isRollback(op.Request),
		commits: op.Commits, awaitsRetry: op.AwaitsRetry(), retries: op.Retries,
	}
	s.Running = !op.Over() && !s.awaitsRetry
	m := markers{release: r.Release, latches: map[protocol.Latch]latchResults{}}
	early := earlyResources(r.Comparison.Resources)
	for _, result := range op.Results {
		if result.IsMarker() {
			m.add(result)
		} else {
			s.addResult(result, early)
		}
	}
	m.attempt = m.ownAttempt()
	s.attempt, s.recordApplied = m.attempt, m.recordApplied
	s.latch, s.atLatch = m.latch()
	s.Record = cmp.Or(m.record, m.attempt.Record)
	s.Removed = m.recordPruned && s.Record.IsZero() && s.Succeeded && s.Whole && !op.HasRelease

	// A selective sync may leave the record out, and ApplyOutOfSyncOnly does once it is live.
	wrote := s.acted || s.Succeeded
	if s.Record.IsZero() && wrote && op.HasRelease && op.AsCompared {
		s.Record, s.recordIsGuess = target, true
	}
	deployed := s.Succeeded && s.Whole
	s.recordApplied = s.recordApplied || deployed
	s.reachedResources = s.reachedResources || s.recordApplied

	failedByItself := slices.ContainsFunc(op.Results, failed) && !strings.HasPrefix(op.Message, "Operation terminat")
	s.cutOff = !s.Running && !s.Succeeded && !failedByItself
	return s
}

func failed(r argo.Resource) bool {
	return r.Status == "SyncFailed" || r.HookPhase == "Failed" || r.HookPhase == "Error"
}

// wasApplied allows for Argo CD 2, which blanks the status of a hook's result once it has seen the hook live.
func wasApplied(r argo.Resource) bool {
	blanked := r.Status == "" && r.HookType != "" && r.HookPhase != "Error"
	return r.Status == "Synced" || blanked
}

// earlyResources returns the resources that a sync applies ahead of the pre hooks.
func earlyResources(listed []argo.Resource) (keys []manifest.Key) {
	for _, r := range listed {
		if r.SyncWave <= protocol.EarlyWave {
			keys = append(keys, r.Key())
		}
	}
	return keys
}

func (s *Sync) addResult(r argo.Resource, early []manifest.Key) {
	isHook := r.HookType != ""
	switch {
	case r.Status == "SyncFailed":
		if !isHook {
			s.rejected = append(s.rejected, r.Key())
		}
		return
	case r.Status == "Pruned":
		s.Pruned = append(s.Pruned, r.Key())
	case r.Status == "PruneSkipped":
		s.Kept = append(s.Kept, r.Key())
	case !isHook:
		s.Applied = append(s.Applied, r.Key())
		// Argo CD itself moves a CRD or a Namespace ahead of whatever needs it.
		definition := r.Kind == "CustomResourceDefinition" || r.Kind == "Namespace"
		if !definition && !slices.Contains(early, r.Key()) {
			s.reachedResources = true
		}
	case !hook.Runs(r.Object()):
		s.AppliedHooks = append(s.AppliedHooks, r.Key())
		// Argo CD deletes a hook that it terminates, and a failed one must be tried again.
		if !failed(r) {
			s.madeHooks = append(s.madeHooks, r.Key())
		}
	}
	// Argo CD makes the Namespace in the latch's wave, before the install has done anything.
	s.acted = s.acted || r.Kind != "Namespace"
}

// markers gathers the results for a release's own ConfigMaps.
type markers struct {
	release                     string
	record                      Record
	recordApplied, recordPruned bool
	// attempt is the sync's own, among attempts: it also applies earlier ones, to clear them away.
	attempt  protocol.Attempt
	attempts []protocol.Attempt
	latches  map[protocol.Latch]latchResults
}

// latchResults counts what happened to the two ConfigMaps of a latch.
type latchResults struct{ applied, found int }

func (m *markers) add(r argo.Resource) {
	applied := wasApplied(r)
	if record := protocol.ParseName(protocol.RecordPrefix, m.release, r.Name); !record.IsZero() {
		m.recordPruned = m.recordPruned || r.Status == "Pruned"
		if applied {
			m.record, m.recordApplied = record, true
		}
	} else if attempt, ok := protocol.ParseAttempt(m.release, r.Name); ok {
		if applied {
			m.attempts = append(m.attempts, attempt)
		}
	} else if latch, ok := protocol.ParseLatch(m.release, r.Name); ok {
		// Any other failure, such as a missing namespace, says nothing of the release.
		existed := strings.Contains(r.Message, "the object has been modified") || strings.Contains(r.Message, "already exists")
		results := m.latches[latch]
		results.applied += count(applied)
		results.found += count(r.Status == "SyncFailed" && existed)
		m.latches[latch] = results
	}
}

// ownAttempt returns the latest attempt, which must be of the record if the sync has applied one.
func (m *markers) ownAttempt() (own protocol.Attempt) {
	for _, a := range m.attempts {
		fits := m.record.IsZero() || a.Record == m.record
		if fits && a.Compare(own) > 0 {
			own = a
		}
	}
	return own
}

// latch returns the sync's own latch, among those that it may also be clearing away.
func (m *markers) latch() (protocol.Latch, latchOutcome) {
	const pair = 2
	own := protocol.Latch{Count: m.attempt.Count}
	hasAttempt := m.attempt.Course != ""
	if !hasAttempt {
		// The first wave has the sync's own latch, and that of the install's first try.
		for latch := range m.latches {
			own.Count = max(own.Count, latch.Count)
		}
	}
	upgrades := hasAttempt && m.attempt.Course.Event() != Install
	outcome := noLatch
	for latch, results := range m.latches {
		if latch.Count != own.Count {
			continue
		}
		// Of two latches with one count, the sync's own goes by its record.
		if outcome != noLatch && latch.Reinstall != m.attempt.Record.Reinstall {
			continue
		}
		switch {
		case upgrades && results.applied > 0:
			own, outcome = latch, placed
		case !upgrades && results.found > 0:
			own, outcome = latch, stopped
		case !upgrades && results.applied == pair:
			own, outcome = latch, passed
		}
	}
	return own, outcome
}
