package revision

import (
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/protocol"
)

// Guard is what a ledger knows of the latch in the destination.
//
// A latch lets one install through. The next try of a failed install needs the
// next latch, and this file decides when it may have it: only when the try that
// used the present one is known to be this ledger's own, and to have failed.
type Guard struct {
	// Latch is the one that the next install goes through.
	Latch protocol.Latch `json:"latch,omitzero"`
	// Latched is set once a sync has put a latch in place, so that its absence means loss.
	Latched bool `json:"latched,omitempty"`
	// Harmless is set if a sync has succeeded with no latch: the chart has nothing that an install could destroy.
	Harmless bool `json:"harmless,omitempty"`
	// SeenFree is set once this Application has seen Latch unused. Whoever uses it afterwards is one of its own syncs.
	SeenFree bool `json:"seenFree,omitempty"`
	// HistoryGap is set if an install could have succeeded with no trace in this Application's history.
	HistoryGap bool `json:"historyGap,omitempty"`
	// Unsettled is set while Latch is known to be used, and the ledger does not know with what result.
	Unsettled *Unsettled `json:"unsettled,omitempty"`
}

// Unsettled waits for a comparison. Until then the next install keeps the used latch, and so cannot start.
type Unsettled struct {
	// Since is a time by which the try that used the latch had ended.
	Since time.Time `json:"since,omitzero"`
	// CutOff is set if that try was seen to end in failure, with results that may be incomplete.
	CutOff bool `json:"cutOff,omitempty"`
}

// installIsNext reports whether the next sync is an install, and so whether its latch matters.
// It leaves out an Occupied release, whose install is refused if it would have a latch.
func (l Ledger) installIsNext() bool { return l.State != Installed && l.State != Foreign }

// noteLatch accounts for what a sync did at the latch.
func (l *Ledger) noteLatch(sync *Sync) {
	if sync.atLatch == noLatch {
		return
	}
	if sync.atLatch == placed {
		l.notePlaced(sync.latch)
		return
	}
	l.noteReinstall(sync.latch.Reinstall)
	if l.gone() && sync.latch != l.Latch && sync.latch == l.Suspended.Latch {
		l.apply(seenAgain) // cached manifests are carrying the old install on
	}
	if !l.installIsNext() || sync.latch != l.Latch {
		return // the manifests were stale, and their latch is accounted for
	}
	switch {
	case sync.atLatch == stopped:
		l.unsettle(latest(sync.Started, sync.Finished))
		return
	case sync.cutOff:
		if offered := l.offerFor(sync.commits); sync.Record.IsZero() && l.isOwnInstall(offered) {
			// The wave after the latch may have been applied, with no result to show for it.
			l.noteStart(offered, true, true)
			l.try(offered)
		}
		l.Unsettled = &Unsettled{Since: latest(sync.Started, sync.Finished), CutOff: true}
	case !sync.Running && !sync.Succeeded:
		l.nextLatch()
	}
	l.Latched, l.SeenFree, l.HistoryGap = true, true, false
}

// notePlaced accounts for an upgrade's latch.
func (l *Ledger) notePlaced(latch protocol.Latch) {
	l.Latched = true
	switch {
	case l.gone() && latch == l.Latch:
		l.nextLatch() // a stale upgrade used the one that the install was to have
	case !l.installIsNext():
		l.Latch = latch
	}
}

// noteReinstall accounts for a sign that an install has begun with the given token.
func (l *Ledger) noteReinstall(token string) {
	if l.Asked && l.asksForInstall(token) {
		l.apply(reinstallStarted)
		l.Latch, l.SeenFree, l.Unsettled = protocol.Latch{Reinstall: token}, false, nil
	}
	l.spend(token)
}

// unsettle waits for a comparison that is no older than since.
func (l *Ledger) unsettle(since time.Time) {
	u := Unsettled{Since: since}
	if was := l.Unsettled; was != nil {
		u = Unsettled{Since: latest(since, was.Since), CutOff: was.CutOff}
	}
	l.Unsettled = &u
}

func (l *Ledger) nextLatch() {
	l.Latch.Count++
	l.Unsettled = nil
}

// noteListedLatch accounts for what a comparison says of the latch.
func (l *Ledger) noteListedLatch(s Status) {
	if !l.installIsNext() {
		return
	}
	if !s.listing.has(l.Latch) {
		if l.namesOwnLatch(s.Target) && !s.listing.occupied {
			// An install that has applied its resources may have succeeded in the gap, and come back with a backup.
			l.SeenFree, l.HistoryGap = true, l.HistoryGap && l.hasOwnInstallApplied()
		}
		return
	}
	l.Latched = true
	// A sync's results are saved some seconds after its wave, so the running one may be what used it.
	runningMayHaveUsed := s.Trying() && s.running().atLatch != stopped
	if !runningMayHaveUsed {
		l.unsettle(latest(s.operationStarted, l.Finished))
	}
}

// namesOwnLatch reports whether the manifests of a record have asked for the ledger's latch.
// Argo CD then lists it if it exists, whoever it thinks it belongs to.
func (l Ledger) namesOwnLatch(r Record) bool {
	if !l.gone() {
		return l.isOwnInstall(r)
	}
	fresh := l.open()
	fresh.startOver()
	return l.isOwnInstall(r) && r.Basis == fresh.basis()
}

// installWasOffered reports whether Argo CD has been given manifests for the install that is next.
func (l Ledger) installWasOffered() bool {
	return slices.ContainsFunc(l.Offers, func(o Offer) bool { return l.isOwnInstall(o.Record) })
}

// mayBeReplaced reports whether what has the latch of a release that was gone may be a new install, and not the old release.
func (l Ledger) mayBeReplaced() bool {
	// A loss has been seen. A deletion is only what Argo CD meant to do.
	offeredAfterLoss := l.State == Lost && l.installWasOffered()
	return offeredAfterLoss || l.Suspended.MayBeReplaced
}

// settle finds out, from a comparison made after it, how the try that used the latch ended.
//
// The next try gets the next latch only if that try was this ledger's own and
// failed. In every other case the latch is taken as proof that the release exists.
func (l *Ledger) settle(s Status) {
	u := l.Unsettled
	if u == nil || s.Applying() || s.ComparedAt.Before(u.Since) || l.behindHistory(s) {
		return
	}
	if !s.listing.has(l.Latch) {
		return // the comparison is of other manifests, or Argo CD's view of the cluster lags
	}
	// An install that succeeds deletes its attempt, and adds to the history.
	attemptIsLeft := slices.ContainsFunc(s.listing.attempts, func(a protocol.Attempt) bool {
		itsLatch := protocol.Latch{Reinstall: a.Record.Reinstall, Count: a.Count}
		return l.isOwnInstall(a.Record) && a.Course.Event() == Install && itsLatch == l.Latch
	})
	historyWouldShow := !s.NoHistory && !l.HistoryGap
	nothingApplied := !l.hasOwnInstallApplied()
	strangerIsThere := s.listing.occupied && len(l.Uses) == 0
	wasFree := l.SeenFree && !strangerIsThere
	usedByOwnSync := wasFree || !nothingApplied
	if l.gone() {
		usedByOwnSync = l.SeenFree && s.listing.looksEmpty // or a backup may have brought it back
	}
	cannotHaveSucceeded := historyWouldShow || nothingApplied
	seenToFail := u.CutOff || attemptIsLeft || s.listing.nothingBesideLatch
	mustHaveFailed := usedByOwnSync && cannotHaveSucceeded

	l.Unsettled = nil
	switch {
	case seenToFail || mustHaveFailed:
		if len(l.Uses) == 1 {
			l.noteLeftovers(l.Uses[0].Record, s.LiveHooks)
		}
		l.nextLatch()
	case l.gone() && !l.mayBeReplaced():
		l.apply(seenAgain)
	case !l.gone() && l.hasOwnInstallApplied():
		l.apply(endNotSeen)
	case s.listing.looksEmpty:
		l.apply(latchAlone)
	default:
		l.apply(latchFound)
	}
}

// isOwnInstall reports whether r was rendered for the install that is under way, or next.
func (l Ledger) isOwnInstall(r Record) bool {
	switch {
	case r.Operation != Install:
		return false
	case l.State == Deleted:
		return r.Life == l.nextLife()
	case l.State == Lost:
		return r.Life == l.Life && r.Number > l.highest()
	}
	return r.Life == l.Life && r.Number > l.Floor
}

func (l Ledger) hasOwnInstallApplied() bool {
	if l.State == Installing && l.Applied.Operation == Adopted {
		return true
	}
	beforeReinstall := l.Suspended != nil && l.Applied.Number <= l.Suspended.Highest
	return l.isOwnInstall(l.Applied) && !beforeReinstall
}

// strays returns the markers of earlier syncs that are still in the destination.
// An operation that ends in an error leaves Argo CD's finalizer on them, which
// would block the Application's deletion, and only applying them again removes it.
func (s Status) strays(own protocol.Attempt, ownLatch protocol.Latch) (attempts []protocol.Attempt, latches []protocol.Latch) {
	for _, a := range s.listing.attempts {
		// An install's attempt is the proof that it failed, until the ledger has moved on to the next latch.
		isProof := own.Course.Event() == Install && a.Count >= own.Count
		if a.Compare(own) < 0 && !isProof {
			attempts = append(attempts, a)
		}
	}
	for i, latch := range s.listing.latches {
		bothAreLeft := slices.Contains(s.listing.latches[:i], latch)
		if bothAreLeft && latch != ownLatch && latch != ownLatch.First() {
			latches = append(latches, latch)
		}
	}
	return attempts, latches
}
