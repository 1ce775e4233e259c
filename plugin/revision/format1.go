package revision

import (
	"fmt"
	"slices"
)

// Vacancy is how format 1 noted that nothing was left of the release.
type Vacancy struct {
	// Floor is the highest number used when it was noticed.
	Floor int `json:"floor"`
	// Deferred was set while the sync that was running then went on.
	Deferred bool `json:"deferred,omitempty"`
}

// readFormat1 gives a ledger the state that its flags stand for. A new ledger has none set, and so is New.
func (l *Ledger) readFormat1() {
	switch {
	case l.Installed && len(l.Uses) == 0:
		l.Standing = Standing{Foreign, Cause(syncedNatively)}
	case l.Installed && l.Synced.IsZero() && l.Applied.IsZero() && !l.SeenLive:
		l.Standing = Standing{Foreign, Cause(upgradeStarted)}
	case l.Installed && l.Synced.Operation == Adopted:
		l.Standing = Standing{Installed, Cause(adopted)}
	case l.Installed:
		l.Standing = Standing{Installed, Cause(seenDeployed)}
	case l.SeenLive && l.Last.Number > l.Floor:
		l.Standing = Standing{Installing, Cause(resourcesApplied)}
	case len(l.Uses) > 0:
		l.Standing = Standing{New, Cause(installStarted)}
	default:
		l.Standing = Standing{New, isNew}
	}
	for i, u := range l.Uses {
		// Whether the last sync applied its resources shows when its record is next seen.
		l.Uses[i].Applied = u.Done || u.Record != l.Last || u.Record == l.Applied
		l.Uses[i].Failed = !u.Done
	}
	l.Asked = len(l.Uses) > 0 && l.Last.Operation != Adopted
	l.Rerun, l.Latch.Reinstall = l.Last.Rerun, l.Last.Reinstall
	if l.State == Installed || l.State == Foreign {
		l.NativeSyncs = l.Syncs + 1
	}
	if slices.ContainsFunc(l.Uses, func(u Use) bool { return u.Record.Operation != Install }) {
		l.HelmRevision = l.highest()
	}
	if l.Vacancy != nil {
		l.apply(seenGone)
	}
	if l.Ended {
		l.DeletedAt = l.Finished
		l.apply(applicationDeleted)
	}
}

// closed sets the flags of format 1, for programs that read them.
func (l Ledger) closed() Ledger {
	l.Installed, l.Ended, l.Vacancy = l.State == Installed || l.State == Foreign, l.State == Deleted, nil
	if l.State == Lost {
		l.Vacancy = &Vacancy{Floor: l.highest()}
	}
	return l
}

// folded reports whether a sync has been accounted for, in either format.
func (l Ledger) folded(s *Sync) bool {
	return l.Folded == s.id() || l.Folded == fmt.Sprintf("%d/%t/%s", s.Started.Unix(), s.Hooks, s.Record)
}
