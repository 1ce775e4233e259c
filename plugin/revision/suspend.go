package revision

import (
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// A loss or a deletion is only inferred, so it destroys nothing in the ledger.
// The release is suspended, and is forgotten only once an install has gone
// through the latch. These are the effects of the transitions that do so.

// Suspended is the state that a release was in before a loss, a deletion or a reinstall.
type Suspended struct {
	Standing
	Latch protocol.Latch `json:"latch,omitzero"`
	// Highest is the last number that had been used.
	Highest int `json:"highest,omitempty"`
	// Restored is the record whose resources a stale sync has put back since, and Tried that of the last such sync to begin.
	Restored Record `json:"restored,omitzero"`
	Tried    Record `json:"tried,omitzero"`
	// Uninstalled is set if kept resources and the leftovers of hooks are likely to be there still.
	Uninstalled bool `json:"uninstalled,omitempty"`
	// MayBeReplaced is set if an install could have run since, with no trace left of it.
	MayBeReplaced bool `json:"mayBeReplaced,omitempty"`
	// Pruned is set if a sync was seen to remove the release, so that a record which is still listed proves nothing.
	Pruned bool `json:"pruned,omitempty"`
}

// gone reports whether the release is taken to be gone from its destination.
func (l Ledger) gone() bool { return l.State == Lost || l.State == Deleted }

func (l *Ledger) suspend() {
	if !l.gone() {
		l.Suspended = &Suspended{Standing: l.Standing, Latch: l.Latch, Highest: l.highest()}
		// An Application that was made again may have been deleted with its resources, unseen.
		l.Suspended.Uninstalled = l.HistoryGap
	}
	// The first latch is the one that the release must have left, if it is there after all.
	l.Latch.Count = 0
	l.SeenLive, l.SeenFree, l.Unsettled = false, false, nil
}

// suspendBehindLatch is for a release that a sync was seen to prune. Its latch stays, as hooks are never pruned.
func (l *Ledger) suspendBehindLatch() {
	next := l.Latch.Count + 1
	l.suspend()
	l.Suspended.Uninstalled, l.Suspended.Pruned = true, true
	l.Latch.Count = next
}

// noteHistoryGap accounts for syncs of which the Application may show nothing.
func (l *Ledger) noteHistoryGap() {
	l.SeenFree, l.HistoryGap = false, true
	if last := len(l.Offers) - 1; l.State == Installed && last >= 0 && !l.used(l.Offers[last].Record) {
		l.try(l.Offers[last].Record) // it may have made a new Secret before it failed
	}
	if l.gone() {
		was := *l.Suspended
		was.Uninstalled, was.MayBeReplaced = true, was.MayBeReplaced || l.installWasOffered()
		l.Suspended = &was
	}
}

// resume undoes a suspension. A release with none was running before the ledger began.
func (l *Ledger) resume(f fact) {
	was := l.Suspended
	l.Suspended, l.Unsettled, l.SeenFree = nil, nil, false
	if was == nil {
		l.Standing = Standing{Foreign, Cause(f)}
		return
	}
	l.Standing, l.Latch = was.Standing, was.Latch
	if l.State == Installed && f == seenAgain {
		l.Cause = Cause(f)
	}
}

func (l *Ledger) startReinstall() {
	switch {
	case l.gone():
		l.startOver()
	case !l.installIsNext():
		l.Suspended = &Suspended{Standing: l.Standing, Latch: l.Latch, Highest: l.highest()}
	}
}

// startOver forgets the release that was. After a loss the numbers go on upward, and after a deletion they start again.
func (l *Ledger) startOver() {
	fresh := Contents{Owners: map[manifest.Key]Record{}}
	if was := l.Suspended; was != nil {
		fresh.Applied, fresh.ResourcesOnly = was.Restored, !was.Restored.IsZero()
		if !was.Tried.IsZero() {
			fresh.try(was.Tried)
		}
		old := l.Contents
		old.Remains, old.Predecessor = nil, nil
		// An install that failed before its resources has changed nothing of what the release before it left.
		if old.Applied.IsZero() {
			old.Remains, old.Predecessor = l.Remains, l.Predecessor
		}
		if was.Uninstalled || l.State == Deleted {
			fresh.Remains = &old
		}
		if l.State == Lost {
			fresh.Predecessor = &old
		}
	}
	if l.State == Deleted {
		l.Life, l.Uses, l.Last, l.Prior = l.nextLife(), nil, Record{}, l.Syncs
	}
	l.Contents, l.Floor, l.Synced = fresh, l.highest(), Record{}
	l.Suspended, l.Leftovers, l.Found = nil, nil, nil
}

// forgetContents is for a release that something else has deployed, so that the store no longer says what it holds.
func (l *Ledger) forgetContents() {
	l.Contents, l.Floor, l.Synced = Contents{Owners: map[manifest.Key]Record{}}, l.highest(), Record{}
	l.Suspended, l.Unsettled, l.Leftovers, l.Prior = nil, nil, nil, 0
}

// nextLife is the same in every process, so that replicas agree on the install that follows a deletion.
func (l Ledger) nextLife() string { return protocol.Hash(6, l.Life, "next") }
