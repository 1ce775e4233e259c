package revision

import (
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// This file accounts for syncs: those in the status, and those that only the history shows.

// unseenSuccesses counts the history's entries that the ledger has not accounted for, apart from that of the status's own sync.
func (l Ledger) unseenSuccesses(s Status) int {
	shown := s.Sync != nil && s.Sync.InHistory && !l.folded(s.Sync)
	return s.Syncs - count(shown) - l.Syncs
}

// behindHistory reports whether a sync has succeeded of which the ledger does not yet know the record.
func (l Ledger) behindHistory(s Status) bool { return l.unseenSuccesses(s) > 0 }

// noteUnseenSuccess accounts for syncs that succeeded while nothing was observed.
// The history does not name their record, so it waits for a comparison that does.
func (l *Ledger) noteUnseenSuccess(s Status) {
	unseen := l.unseenSuccesses(s)
	if unseen <= 0 || !s.listing.valid || s.ComparedAt.Before(s.lastSuccess.at) {
		return
	}
	l.Syncs += unseen
	live := l.liveRecord(s)
	if live.IsZero() {
		// The syncs were of another source, or Argo CD has lost track of the record.
		l.noteHistoryGap()
		return
	}
	restoredWithApplication := s.lastSuccess.at.Before(s.Created)
	if restoredWithApplication && l.used(live) {
		return
	}
	l.noteLiveRecord(live, s)
	if l.gone() {
		return
	}
	// A later sync may have applied the live record and failed.
	offered := l.offerFor(s.lastSuccess.commits) == live
	compared := s.lastSuccess.asCompared && s.Target == live
	onlyOne := live.Operation == Install && len(l.Uses) == 1
	if offered || compared || onlyOne {
		l.complete(live)
	}
	if l.hasOwnInstallApplied() {
		l.apply(installFinished)
	} else if l.installIsNext() {
		l.noteHistoryGap() // the install may have succeeded, and a rollback have pruned its record
	}
}

// noteSync accounts for the sync that a status shows, at each of its steps and once at its end.
func (l *Ledger) noteSync(sync *Sync) {
	if sync == nil || l.folded(sync) {
		return
	}
	if sync.atLatch != placed {
		l.noteReinstall(sync.latch.Reinstall)
	}
	badGuess := sync.recordIsGuess && !sync.Rollback && l.isOvertaken(sync.Record)
	if !sync.Record.IsZero() && !badGuess {
		l.noteResults(sync)
	}
	l.noteLatch(sync)
	if sync.Running {
		return
	}
	if sync.Removed && len(sync.Pruned) > 0 {
		l.apply(sourceRemoved)
	}
	l.Syncs += count(sync.InHistory)
	l.Folded = sync.id()
	if sync.Finished.After(l.Finished) {
		l.Finished = sync.Finished
	}
}

// isOvertaken reports whether the release has moved on since r was rendered, as it may have since a comparison.
func (l Ledger) isOvertaken(r Record) bool {
	if l.used(r) {
		return r.Number < l.Applied.Number
	}
	return !l.Applied.IsZero() && r.Basis != l.basis()
}

// noteResults accounts for a sync that has shown its record.
func (l *Ledger) noteResults(sync *Sync) {
	r := sync.Record
	firstSync := !l.used(r) || l.installIsNext()
	ofThisLife := !l.gone() || l.isOwnInstall(r)
	installs := sync.installs(r.Operation == Install && firstSync && ofThisLife)
	// Manifests from before a loss are a real install only if they run all its hooks.
	fullInstall := installs && sync.attempt.Course != protocol.ResumedInstall
	if l.gone() && !fullInstall {
		l.noteStaleSync(r, sync.reachedResources)
		return
	}
	l.noteStart(r, installs, sync.Hooks)
	l.try(r)
	before := l.Applied
	if sync.recordApplied {
		l.noteApplied(r)
	}
	l.record(sync, before)
	switch {
	case !sync.reachedResources:
	case !installs:
		l.apply(upgradeApplied)
	case sync.Hooks:
		l.apply(resourcesApplied)
	case r.Life != l.Life:
		l.apply(seenDeployed) // an earlier ledger rendered it, and is lost
	}
	if !sync.Running {
		l.noteEnd(sync, installs)
	}
}

// noteStart accounts for the first sign of a sync of r.
func (l *Ledger) noteStart(r Record, installs, hooks bool) {
	switch {
	case installs && r.Operation == Install:
		l.noteReinstall(r.Reinstall)
		repeatsOldManifests := l.gone() && !l.isOwnInstall(r)
		if repeatsOldManifests {
			l.apply(staleSync) // so the life stays that of the record
		}
		l.apply(installStarted)
		if repeatsOldManifests {
			l.Floor = min(l.Floor, r.Number-1)
			*l.use(r) = Use{Record: r}
		}
	case hooks || r.Operation != Install:
		l.spend(r.Reinstall)
		l.apply(upgradeStarted)
		if len(l.Uses) == 0 {
			l.HelmRevision = max(l.HelmRevision, r.Number-1)
		}
	}
	l.use(r)
}

func (l *Ledger) noteEnd(sync *Sync, installs bool) {
	r := sync.Record
	if !sync.cutOff {
		l.Doubtful = without(l.Doubtful, r)
	}
	l.noteLeftovers(r, sync.madeHooks)
	if !sync.Succeeded || !sync.Hooks {
		l.use(r).Failed = true
		if sync.Succeeded && sync.Rollback {
			l.Synced = r
		}
		return
	}
	l.complete(r)
	// The manifests of format 1 have no latch, whatever the chart has to lose.
	format1 := !sync.attempt.Record.IsZero() && sync.attempt.Course == ""
	l.Harmless = sync.atLatch == noLatch && !format1
	if installs {
		l.apply(installFinished)
	}
}

// noteStaleSync accounts for a sync, of a release that is gone, with manifests from before.
func (l *Ledger) noteStaleSync(r Record, applied bool) {
	if l.State == Deleted && !l.SeenFree {
		// Nothing has shown that the deletion deleted anything.
		l.apply(seenAgain)
		l.use(r)
		return
	}
	was := *l.Suspended
	was.Uninstalled = was.Uninstalled || l.State == Deleted
	was.Tried = r
	if applied {
		was.Restored = r
	}
	l.Suspended = &was
	l.use(r)
	l.apply(staleSync)
}

// noteApplied accounts for the resources of r having been applied.
func (l *Ledger) noteApplied(r Record) {
	u := l.use(r)
	carries := u.Current && !u.Applied && r.Number == l.highest()
	u.Applied = true
	l.replace(r, carries)
	l.Rerun = r.Rerun
}

// complete notes that r is deployed, hooks and all.
func (l *Ledger) complete(r Record) {
	l.use(r).Done = true
	l.Synced = r
}

// noteLeftovers adds to what the hooks of r have made. Another record's hooks may have other contents, so they are forgotten.
func (l *Ledger) noteLeftovers(r Record, keys []manifest.Key) {
	if l.LeftBy != r {
		l.LeftBy, l.Leftovers = r, nil
	}
	l.Leftovers = with(l.Leftovers, keys...)
}
