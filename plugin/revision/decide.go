package revision

import (
	"errors"
	"fmt"
	"slices"
)

// Question is a request for manifests.
type Question struct {
	Inputs
	Commit string
	// Adopted is the revision at which the release is said to exist already, or 0.
	Adopted          int
	RollbackOnRevert bool
}

// Decision is the revision to serve, and the hooks to serve with it.
type Decision struct {
	Record Record
	// Event selects the hooks. It differs from the record's operation when a revision is synced again.
	Event  Operation
	Reason string
	// Used is set if the record has reached the cluster, so that its entry must exist.
	Used bool
	// RevertsTo is the record whose objects a rollback restores.
	RevertsTo Record
	// Since is the last record that synced, against which changes are judged.
	Since Record
	// Contents is what lookups see.
	Contents Contents
	// Unverified is set if an automatic sync could start before Argo CD has
	// looked at the destination, on which the event depends.
	Unverified bool
}

// ErrInstalling refuses other inputs while an install runs: Argo CD would cache them as a second install.
var ErrInstalling = errors.New("the install is still running; this change is rendered, as an upgrade, once it has finished")

// Decide answers a question. The ledger must have observed s.
func (l Ledger) Decide(s Status, q Question) (Decision, error) {
	if l.Vacancy != nil && !l.Vacancy.Deferred {
		l = l.clone()
		l.startOver()
	}
	d := Decision{Since: l.Synced, Contents: l.Contents}
	d.Event, d.Reason = l.event(q)
	d.Unverified = s.Automated && !s.Busy && (s.Comparison == OtherCluster || s.Comparison != Current && l.Installed)

	var running Record
	if s.Busy && s.Sync != nil && s.Sync.Running {
		running = s.Sync.Record
	}
	ofThisSync := len(s.Commits) == 0 || slices.Contains(s.Commits, q.Commit)
	earlier := l.lastUseOf(q.Inputs)
	switch {
	case !running.IsZero() && running.Inputs == q.Inputs:
		d.Record = running
	case s.Busy && d.Event == Install && (!running.IsZero() || !ofThisSync):
		return d, ErrInstalling
	case !earlier.Record.IsZero() && (earlier == l.latest() || s.RollingBack && ofThisSync):
		d.Record = earlier.Record
	default:
		if !running.IsZero() {
			d.Contents.Applied = running
		}
		if q.RollbackOnRevert && d.Event == Upgrade {
			d.RevertsTo = l.lastSuccessOf(q.Inputs)
		}
		d.Record = Record{Number: l.next(d.Event, q), Operation: d.Event, Inputs: q.Inputs, Life: l.Life, Basis: d.Contents.basis()}
		if !d.RevertsTo.IsZero() {
			d.Record.Operation = Rollback
		}
	}
	i := l.index(d.Record)
	d.Used = i >= 0
	if d.Record.Operation == Rollback && d.Event == Upgrade && (!d.Used || !l.Uses[i].Done) {
		d.Event, d.Reason = Rollback, "the inputs are those of an earlier release, and rollback-on-revert is set"
	}
	return d, nil
}

// event is install until a sync has run the install hooks to success.
func (l Ledger) event(q Question) (Operation, string) {
	switch {
	case q.Reinstall != "" && !slices.Contains(l.Reinstalls, q.Reinstall):
		return Install, "reinstall has a new value"
	case l.Installed && l.Synced.IsZero():
		return Upgrade, "the release was running before the plugin took it over"
	case l.Installed:
		return Upgrade, fmt.Sprintf("revision %d is installed", l.Synced.Number)
	case l.Floor > 0:
		return Install, "nothing was left of the release in its namespace, and no install has succeeded since"
	case q.Adopted > 0:
		return Upgrade, fmt.Sprintf("the release exists at revision %d", q.Adopted)
	case len(l.Uses) > 0:
		return Install, "no sync has run the install hooks to success yet"
	}
	return Install, "the release is new"
}

// next follows Helm's count, in which each sync is one `helm upgrade`.
func (l Ledger) next(event Operation, q Question) int {
	number := l.highest()
	if event != Install {
		number = max(number, q.Adopted, l.Syncs-l.Prior, 1)
	}
	return number + 1
}

func (l Ledger) lastUseOf(inputs Inputs) Use {
	return l.findLast(func(u Use) bool { return u.Record.Inputs == inputs })
}

func (l Ledger) lastSuccessOf(inputs Inputs) Record {
	return l.findLast(func(u Use) bool { return u.Record.Inputs == inputs && u.Done }).Record
}

func (l Ledger) findLast(match func(Use) bool) Use {
	for _, u := range slices.Backward(l.Uses) {
		if u.Record.Number > l.Floor && match(u) {
			return u
		}
	}
	return Use{}
}
