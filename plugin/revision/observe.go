package revision

import (
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// cacheLag is how long after a sync Argo CD's status may still describe the cluster as it was before.
const cacheLag = 10 * time.Second

// Observe returns the ledger with the facts of a status applied, oldest first.
// It is idempotent and ignores a status older than one it has seen, so any
// number of processes may call it. Any number of statuses may be missed.
func (l Ledger) Observe(s Status) Ledger {
	if l.IsNewerThan(s) {
		return l
	}
	l = l.open()
	l.noteApplication(s)
	switch {
	case s.Deletion != NotDeleted:
		l.noteDeletion(s)
	case s.Comparison == OtherNamespace || s.Comparison == OtherCluster:
		l.skipOtherDestination(s)
	case s.Sync != nil && !s.Busy && s.ComparedAt.After(s.Sync.Finished):
		l.noteNativeSync(s)
		l.noteUnseenSuccess(s)
		l.noteSync(s.Sync)
		l.noteAbsence(s)
		l.noteListing(s)
	default: // the comparison may be from before the sync
		l.noteNativeSync(s)
		l.noteAbsence(s)
		l.noteUnseenSuccess(s)
		l.noteSync(s.Sync)
		l.noteListing(s)
	}
	if l.State == New && len(l.Uses) == 0 {
		l.Prior = l.Syncs
	}
	return l.closed()
}

// IsNewerThan reports whether the ledger has seen a later status.
func (l Ledger) IsNewerThan(s Status) bool {
	if s.UID == l.UID {
		return s.Generation < l.Generation
	}
	return s.Created.Before(l.Created)
}

// noteApplication carries the release over to an Application that was made again, or renamed.
func (l *Ledger) noteApplication(s Status) {
	if s.UID != l.UID && l.UID != "" {
		l.Syncs, l.Prior, l.NativeSyncs = 0, 0, 0
		l.noteHistoryGap()
	}
	l.UID, l.Created, l.Generation = s.UID, s.Created, s.Generation
}

func (l *Ledger) noteDeletion(s Status) {
	if l.State == Deleted {
		return
	}
	l.noteSync(s.Sync)
	if s.Deletion == Cascading {
		l.DeletedAt = s.deletedAt
		l.apply(applicationDeleted)
	}
}

// skipOtherDestination keeps what was done at an earlier destination from counting here.
func (l *Ledger) skipOtherDestination(s Status) {
	l.Folded, l.Syncs = s.Sync.id(), s.Syncs
	// Another cluster may be this one under another name.
	if s.Comparison == OtherNamespace {
		l.NativeSyncs = s.Syncs + 1
	}
}

func (l *Ledger) noteNativeSync(s Status) {
	if s.Native && l.NativeSyncs != s.Syncs+1 {
		l.NativeSyncs, l.Syncs = s.Syncs+1, s.Syncs
		l.apply(syncedNatively)
		if s.Sync != nil && s.Sync.InHistory {
			l.Folded = s.Sync.id()
		}
	}
}

// noteAbsence accounts for a comparison that finds the namespace empty.
func (l *Ledger) noteAbsence(s Status) {
	// A sync whose end was not seen has ended by the time that the next operation began.
	lastActivity := latest(l.Finished, s.lastSuccess.at, s.operationStarted)
	settled := !s.requested && s.ComparedAt.After(lastActivity.Add(cacheLag))
	// Just after an install, the status still lists everything as missing.
	upToDate := l.SeenLive || settled
	if l.State == Deleted && s.listing.valid && !s.Target.IsZero() {
		// Kept resources outlive a deletion, so only the record and the latch tell.
		l.SeenFree = l.SeenFree || len(s.listing.records)+len(s.listing.latches) == 0
	}
	if s.Presence != Missing || !upToDate || !l.absenceIsLoss(s, settled) {
		return
	}
	if l.gone() {
		l.forgetRestored()
	}
	l.apply(seenGone)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// absenceIsLoss reports whether a comparison that shows nothing in the namespace can be believed.
func (l Ledger) absenceIsLoss(s Status, settled bool) bool {
	nothingToLose := l.State == New && len(l.Uses) == 0 && l.Latch.Count == 0
	switch {
	case nothingToLose:
		return false
	case s.listing.proven:
		return true
	case l.Latched && l.installIsNext() && l.Latch.Count > 0:
		// The manifests name a latch that is yet to be used. The used ones are listed only if Argo CD tracks them.
		return !s.Target.IsZero() && !l.HistoryGap
	case l.Latched:
		// The manifests name the latch as a hook, so Argo CD would have listed it, tracked or not.
		return !s.Target.IsZero()
	}
	// With no latch to ask, the manifests must be ones that were applied, or all could just have changed.
	unchanged := s.Target == l.Synced || (s.Target == l.Applied && settled)
	return l.Harmless && unchanged
}

// forgetRestored is for a release that was lost a second time before it was installed again.
func (l *Ledger) forgetRestored() {
	was := *l.Suspended
	was.Restored, was.Tried = Record{}, Record{}
	l.Suspended, l.SeenLive, l.Latch.Count = &was, false, 0
}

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
	if restoredWithApplication := s.lastSuccess.at.Before(s.Created); restoredWithApplication && l.used(live) {
		return
	}
	l.noteLiveRecord(live, s)
	if l.gone() {
		return
	}
	// A later sync may have applied the live record and failed.
	offered := l.offerFor(s.lastSuccess.commits) == live
	compared := s.lastSuccess.asCompared && s.Target == live
	if offered || compared || live.Operation == Install && len(l.Uses) == 1 {
		l.complete(live)
	}
	if l.hasOwnInstallApplied() {
		l.apply(installFinished)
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
	if !sync.Record.IsZero() {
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

// noteResults accounts for a sync that has shown its record.
func (l *Ledger) noteResults(sync *Sync) {
	r := sync.Record
	firstSync := !l.used(r) || l.installIsNext()
	installs := sync.installs(r.Operation == Install && firstSync && (!l.gone() || l.isOwnInstall(r)))
	// Manifests from before a loss are a real install only if they run all its hooks.
	stale := l.gone() && (!installs || sync.attempt.Course == protocol.ResumedInstall)
	if stale {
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

// noteListing accounts for what a comparison shows to be there.
func (l *Ledger) noteListing(s Status) {
	if !s.listing.valid {
		return
	}
	for _, a := range s.listing.attempts {
		if l.isOwnInstall(a.Record) && !l.used(a.Record) {
			l.noteStart(a.Record, true, true)
			l.try(a.Record)
		}
	}
	if live := l.liveRecord(s); !live.IsZero() {
		l.noteLiveRecord(live, s)
	}
	l.SeenLive = l.SeenLive || len(s.listing.records)+len(s.listing.latches) > 0
	l.noteStrangers(s)
	l.noteDoubts(s)
	l.noteListedLatch(s)
	l.settle(s)
}

// liveRecord returns the newest record in the cluster. With pruning off, those of an earlier life stay beside it.
func (l Ledger) liveRecord(s Status) Record {
	own := slices.DeleteFunc(slices.Clone(s.listing.records), func(r Record) bool { return r.Life != l.Life && r.Life != l.nextLife() })
	if len(own) == 0 && len(l.Uses) > 0 && l.installIsNext() && !l.gone() {
		return Record{}
	}
	if len(own) == 0 {
		return s.Live
	}
	return highestOf(own)
}

// noteLiveRecord accounts for a record that is in the cluster. That shows its resources applied, and nothing of its hooks.
func (l *Ledger) noteLiveRecord(r Record, s Status) {
	if l.gone() && !l.isOwnInstall(r) {
		// A backup has brought it back, unless a sync is doing so or has.
		if l.Suspended.Restored.IsZero() && !s.Applying() && !l.Suspended.Pruned {
			l.apply(seenAgain)
		}
		if l.gone() {
			return
		}
	}
	if l.useOf(r).Applied || r.Number <= l.Floor && l.used(r) {
		l.noteUnguardedEnd(r, s)
		return
	}
	// A sync that has had this record as an upgrade shows that its install was over.
	syncedAgain := l.State == Foreign && l.used(r)
	ownInstall := l.isOwnInstall(r) && !syncedAgain
	if ownInstall {
		l.noteStart(r, true, true)
	}
	l.spend(r.Reinstall)
	if r.Number >= l.Applied.Number || r.Life != l.Applied.Life {
		l.noteApplied(r)
	}
	hooksRan := len(s.listing.latches) > 0 && (!s.Applying() || s.Sync.Hooks)
	switch {
	case !ownInstall:
		l.apply(seenDeployed)
	case hooksRan:
		l.apply(resourcesApplied)
	}
	l.noteUnguardedEnd(r, s)
}

// noteUnguardedEnd is for an install with no latch to settle, whose end was missed and is in no history.
func (l *Ledger) noteUnguardedEnd(r Record, s Status) {
	endMissed := l.isOwnInstall(r) && !l.useOf(r).Failed && !s.trying()
	historyWouldShow := !s.NoHistory && !l.HistoryGap
	if endMissed && !historyWouldShow && len(s.listing.latches) == 0 && l.hasOwnInstallApplied() {
		l.apply(endNotSeen)
	}
}

// noteStrangers accounts for objects that are there before the plugin has synced anything.
func (l *Ledger) noteStrangers(s Status) {
	untouched := l.State == New && len(l.Uses) == 0 && len(s.listing.latches) == 0
	// An object of the running install may be listed before its attempt is.
	mayBeOwn := l.SeenFree && s.Busy
	if !untouched || mayBeOwn || s.listing.proven {
		return
	}
	l.Found = with(l.Found, s.listing.live...)
	if s.listing.occupied && l.isOwnInstall(s.Target) {
		l.apply(seenOccupied)
	}
}

// noteDoubts learns from a comparison of the same manifests what a sync that was cut off has applied.
func (l *Ledger) noteDoubts(s Status) {
	if !slices.Contains(l.Doubtful, s.Target) || s.trying() {
		return
	}
	if s.ComparedAt.Before(l.Finished) || s.ComparedAt.Before(s.operationStarted) {
		return
	}
	for _, key := range s.listing.synced {
		l.Owners[key] = s.Target
	}
	// OutOfSync alone may also mean that the resource is there, and Argo CD has lost track of it.
	if s.listing.proven {
		l.Doubtful = without(l.Doubtful, s.Target)
	}
	reached := len(s.listing.synced) > 0 || s.listing.occupied
	if l.isOwnInstall(s.Target) && reached && l.Applied.IsZero() && l.Suspended == nil {
		l.apply(resourcesApplied)
	}
}
