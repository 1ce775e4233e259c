package revision

import (
	"slices"
	"time"
)

// This file decides when an empty namespace means that the release is lost.

// cacheLag is how long after a sync Argo CD's status may still describe the cluster as it was before.
const cacheLag = 10 * time.Second

// noteAbsence accounts for a comparison that finds the namespace empty.
func (l *Ledger) noteAbsence(s Status) {
	// A sync whose end was not seen has ended by the time that the next operation began.
	lastActivity := latest(l.Finished, s.lastSuccess.at, s.operationStarted)
	settled := !s.requested && s.ComparedAt.After(lastActivity.Add(cacheLag))
	// Just after an install, the status still lists everything as missing.
	sinceSeenLive := l.SeenLive && !s.ComparedAt.Before(l.Finished)
	upToDate := sinceSeenLive || settled
	if l.State == Deleted && s.listing.valid && !s.Target.IsZero() {
		// Kept resources outlive a deletion, so only the record and the latch tell.
		l.SeenFree = l.SeenFree || len(s.listing.records)+len(s.listing.latches) == 0
	}
	// The manifests name a latch that has been put in place, and it is not listed.
	latchIsGone := l.Latched && s.listing.nothingMatches && s.Target.Reinstall == l.Latch.Reinstall
	empty := s.Presence == Missing || latchIsGone
	if empty && l.State == New && l.HoldsNothing() {
		l.SeenLive = false // what was seen was not this release, so a later empty comparison may just be late
	}
	if !empty || !upToDate || !l.absenceIsLoss(s, settled) {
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
	appliedLongAgo := s.Target == l.Applied && settled
	unchanged := s.Target == l.Synced || appliedLongAgo
	return l.Harmless && unchanged
}

// forgetRestored is for a release that was lost a second time before it was installed again.
func (l *Ledger) forgetRestored() {
	was := *l.Suspended
	was.Restored, was.Tried = Record{}, Record{}
	l.Suspended, l.SeenLive, l.Latch.Count = &was, false, 0
}
