package revision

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
	default:
		l.noteProgress(s)
	}
	if l.State == New && len(l.Uses) == 0 {
		l.Prior = l.Syncs
	}
	return l.closed()
}

// noteProgress accounts for the syncs and the comparison, in the order in which they happened.
func (l *Ledger) noteProgress(s Status) {
	comparedLast := s.Sync != nil && !s.Busy && s.ComparedAt.After(s.Sync.Finished)
	l.noteNativeSync(s)
	if !comparedLast {
		l.noteAbsence(s)
	}
	l.noteUnseenSuccess(s)
	l.noteSync(s.Sync)
	if comparedLast {
		l.noteAbsence(s)
	}
	l.noteListing(s)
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
		// If the store comes from a backup too, a new render must not take the name of one that it has lost.
		l.Renders++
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
