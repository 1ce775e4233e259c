package revision

import (
	"slices"
	"time"
)

// cacheLag is how long after a sync Argo CD's status may still describe the cluster as it was before.
const cacheLag = 10 * time.Second

// Observe returns the ledger with what s shows added. It is idempotent and
// ignores a status older than one it has seen, so any number of processes may
// call it. It copes with gaps, but only a ledger that saw every sync is exact.
func (l Ledger) Observe(s Status) Ledger {
	if s.Created.Before(l.Created) || s.UID == l.UID && s.Generation < l.Generation {
		return l
	}
	l = l.clone()
	if s.UID != l.UID && l.UID != "" {
		l.remade(s)
	}
	l.UID, l.Created, l.Generation = s.UID, s.Created, s.Generation
	switch {
	case s.Deletion != NotDeleted:
		l.Ended = s.Deletion == Cascading || s.Deletion == Leaving && l.Ended
	case s.Comparison == OtherNamespace || s.Comparison == OtherCluster:
		l.Folded = s.Sync.id()
	default:
		l.catchUp(s)
		l.fold(s)
		l.notePresence(s)
	}
	l.Syncs = max(l.Syncs, s.Syncs)
	if !l.Installed && len(l.Uses) == 0 {
		l.Prior = l.Syncs
	}
	return l
}

// remade carries the release over to a new Application of the same name, unless it was deleted with the old one.
func (l *Ledger) remade(s Status) {
	if l.Ended {
		*l = NewLedger(l.Life + s.UID).clone()
	}
	l.Syncs, l.Prior = s.Syncs, 0
}

// catchUp infers what happened while nothing was observed: before the plugin,
// while watch was down, or before the store was lost.
func (l *Ledger) catchUp(s Status) {
	if s.Live.IsZero() {
		l.Installed = l.Installed || s.Native && len(l.Uses) == 0 && s.Presence != Missing
		return
	}
	earlier, retrying := s.Syncs, false
	if sync := s.Sync; sync != nil {
		retrying = sync.Record == s.Live && sync.Hooks && !sync.Succeeded
		if sync.InHistory {
			earlier--
		}
	}
	unseen := l.index(s.Live) < 0
	// With no word on how a sync ended, take the side that replaces no key.
	untraceable := unseen && !retrying && (s.Live.Operation != Install || s.Live.Life != l.Life || s.NoHistory)
	switch {
	case (earlier > l.Syncs || untraceable) && s.Live.Number >= l.Applied.Number:
		if l.Vacancy != nil && s.Live.Number > l.Vacancy.Floor {
			l.startOver()
		}
		l.complete(s.Live)
		for _, key := range s.LiveHooks {
			if _, known := l.Owners[key]; !known {
				l.Owners[key] = s.Live
			}
		}
	case unseen && (s.Sync == nil || s.Sync.Record != s.Live):
		l.use(s.Live)
		l.Applied = s.Live
	}
}

// fold accounts for the sync that the status shows.
func (l *Ledger) fold(s Status) {
	sync := s.Sync
	if sync == nil || sync.id() == l.Folded {
		return
	}
	if !sync.Record.IsZero() {
		l.foldRecord(sync)
	}
	if sync.Running {
		return
	}
	if sync.Removed && !s.Native && l.Installed {
		l.Vacancy = &Vacancy{Floor: l.highest()}
	}
	l.Folded, l.Finished = sync.id(), sync.Finished
}

func (l *Ledger) foldRecord(sync *Sync) {
	r := sync.Record
	if v := l.Vacancy; v != nil {
		if v.Deferred {
			v.Floor = max(v.Floor, r.Number)
		}
		if builds := len(sync.Applied)+len(sync.AppliedHooks) > 0 || r.Number > v.Floor; builds && (!v.Deferred || !sync.Running) {
			l.startOver()
		}
	}
	// Only adoption makes a release begin with anything but an install.
	l.Installed = l.Installed || r.Operation != Install && l.Floor == 0
	l.use(r)
	l.foldContents(sync)
	switch {
	case sync.Succeeded && sync.Hooks:
		l.complete(r)
	case sync.Succeeded && sync.Rollback:
		l.Synced = r
	}
}

func (l *Ledger) foldContents(sync *Sync) {
	for _, key := range sync.Kept {
		if _, known := l.Owners[key]; !known && !l.Applied.IsZero() {
			l.Owners[key] = l.Applied
		}
	}
	if sync.Succeeded && sync.Whole {
		l.Applied = sync.Record
	}
	for _, key := range slices.Concat(sync.Applied, sync.AppliedHooks) {
		l.Owners[key] = sync.Record
	}
	for _, key := range sync.Pruned {
		delete(l.Owners, key)
	}
	if l.Applied == sync.Record {
		for _, key := range sync.Applied {
			delete(l.Owners, key)
		}
	}
	l.forgetOldOwners()
}

// notePresence notices that the release is gone, or back.
func (l *Ledger) notePresence(s Status) {
	live := !s.Live.IsZero()
	l.SeenLive = l.SeenLive || live
	if l.Vacancy != nil {
		l.Vacancy.Deferred = l.Vacancy.Deferred && s.Busy
		if !s.Busy && (live || s.Presence == Present && len(l.Uses) == 0) {
			l.Vacancy = nil
		}
		return
	}
	if !l.Installed && l.SeenLive && s.Presence == Missing {
		// What a failed install had made is gone. The next sync is an install anyway.
		if l.SeenLive = false; !s.Busy {
			l.Contents = Contents{}
		}
	}
	// Just after an install, the status still lists everything as missing.
	settled := l.SeenLive || !s.Busy && s.ComparedAt.After(l.Finished.Add(cacheLag))
	if l.Installed && s.Presence == Missing && settled {
		l.Vacancy = &Vacancy{Floor: l.highest(), Deferred: s.Busy}
	}
}
