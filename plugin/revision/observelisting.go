package revision

import (
	"slices"
)

// This file accounts for the objects that Argo CD lists as live.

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
	installing := len(l.Uses) > 0 && l.installIsNext() && !l.gone()
	ofLastLife := Ledger{Life: s.Live.Life}.nextLife() == l.Life
	switch {
	case len(own) > 0:
		return highestOf(own)
	case installing || ofLastLife || s.ComparedAt.Before(l.Finished):
		return Record{} // another life's record is a leftover, or about to be pruned
	}
	return s.Live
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
	ofLostRelease := r.Number <= l.Floor && l.used(r)
	if l.useOf(r).Applied || ofLostRelease {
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
	// Of two records with one number, a comparison that is older than the last sync may show the earlier.
	replacesTwin := r.Number == l.Applied.Number && !s.Applying() && !s.ComparedAt.Before(l.Finished)
	if r.Number > l.Applied.Number || replacesTwin || r.Life != l.Applied.Life {
		l.noteApplied(r)
	}
	skipsHooks := s.Applying() && !s.Sync.Hooks
	hooksRan := len(s.listing.latches) > 0 && !skipsHooks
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
	endMissed := l.isOwnInstall(r) && !l.useOf(r).Failed && !s.Trying()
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
	if !slices.Contains(l.Doubtful, s.Target) || s.Trying() {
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
