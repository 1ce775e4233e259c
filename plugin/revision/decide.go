package revision

import (
	"slices"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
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
	Event Operation
	// Standing is the state that the decision goes by, with its cause. Reason is that cause in words.
	Standing Standing
	Reason   string
	// Used is set if the record has reached the cluster, so that its entry must exist.
	Used bool
	// RevertsTo is the record whose objects a rollback restores.
	RevertsTo Record
	// Since is the last record that synced, against which changes are judged.
	Since Record

	// Contents is what lookups see, and Live the objects that are known to exist.
	Contents Contents
	Live     []manifest.Key
	// Listed is Live as Argo CD has it, which says whether each is a hook.
	Listed []argo.Resource
	// Found are the objects that were there before a first install, unless reinstall asks for it.
	Found []manifest.Key
	// Leftovers are the hook objects that earlier syncs of Record have made.
	Leftovers []manifest.Key
	// Rerun is set if a new value of rerun lets the render go on without a lost entry.
	Rerun bool
	// Overwrite is set for the install that reinstall asks for, which may replace what the store does not hold.
	Overwrite bool

	Markers Markers

	// Unverified is never set.
	//
	// Deprecated: it stays for programs that were written against an earlier version.
	Unverified bool
}

// Markers are the ConfigMaps that the sync is to have, besides the record.
type Markers struct {
	Attempt protocol.Attempt
	// Latch guards an install, and is put in place by an upgrade, if the chart has something to lose or Latched is set.
	Latch   protocol.Latch
	Latched bool
	// StrayAttempts and StrayLatches were left by earlier syncs, and are to be cleared away.
	StrayAttempts []protocol.Attempt
	StrayLatches  []protocol.Latch
}

// ErrInstalling refuses other inputs while an install runs: Argo CD would cache them as a second install.
var ErrInstalling error = protocol.ErrInstalling

// Decide answers a question. The ledger must have observed s.
func (l Ledger) Decide(s Status, q Question) (Decision, error) {
	l = l.open()
	running := s.running()
	ofRunningSync := len(s.Commits) == 0 || slices.Contains(s.Commits, q.Commit)
	if !running.Record.IsZero() {
		ofRunningSync = running.Record.Inputs == q.Inputs
	}
	// A sync began with cached upgrade manifests, and the namespace has since proved empty. It can still stop cleanly.
	freshUpgrade := running.Running && running.atLatch == placed && !running.acted
	if freshUpgrade && ofRunningSync && l.State == Lost {
		return Decision{}, protocol.ErrGone
	}

	d := l.choose(q)
	if running.Running && ofRunningSync {
		d.keepCourse(running)
	}
	if d.Event == Install && s.Trying() && !ofRunningSync {
		return d, ErrInstalling
	}
	if d.Event == Install && l.gone() && !l.used(running.Record) {
		l.startOver()
	}
	if err := l.pickRecord(&d, s, q, ofRunningSync); err != nil {
		return d, err
	}
	l.pickCourse(&d)
	d.Live, d.Listed = s.listing.live, s.listing.existing
	if l.LeftBy == d.Record {
		d.Leftovers = l.Leftovers
	}
	if d.Event == Install && l.HoldsNothing() && !l.asksForInstall(q.Reinstall) {
		d.Found = l.Found
	}
	reinstalls := l.asksForInstall(q.Reinstall) || l.Cause == Cause(reinstallStarted)
	d.Overwrite = d.Event == Install && reinstalls
	d.Rerun = q.Rerun != "" && q.Rerun != l.Rerun
	d.Markers.Latched = l.Latched
	d.Markers.StrayAttempts, d.Markers.StrayLatches = s.strays(d.Markers.Attempt, d.Markers.Latch)
	d.Reason = d.Standing.Reason()
	return d, nil
}

// choose decides between install and upgrade.
func (l Ledger) choose(q Question) Decision {
	install := func(latch protocol.Latch, standing Standing) Decision {
		return Decision{Event: Install, Standing: standing, Markers: Markers{Latch: latch}}
	}
	// If the store is lost, a new ledger takes the release for new and tries an install with the first latch
	// of the value of reinstall in Git. An upgrade puts that very latch in place, so that the install stops there.
	upgrade := func(standing Standing) Decision {
		return Decision{Event: Upgrade, Standing: standing, Markers: Markers{Latch: protocol.Latch{Reinstall: q.Reinstall}}}
	}
	untouched := l.State == New && len(l.Uses) == 0
	unknown := untouched || l.Occupied()
	reinstalling := l.Suspended != nil && !l.gone()
	switch {
	case l.asksForInstall(q.Reinstall):
		return install(protocol.Latch{Reinstall: q.Reinstall}, Standing{New, newReinstall})
	case reinstalling && q.Reinstall != l.Latch.Reinstall:
		return upgrade(Standing{l.Suspended.State, reinstallEnded})
	case q.Adopted > 0 && unknown:
		return upgrade(Standing{Foreign, existsAlready})
	case l.State == Deleted && q.Adopted > max(l.HelmRevision, l.highest()):
		return upgrade(Standing{Foreign, existsAlready})
	case l.installIsNext() || l.Occupied():
		return install(l.Latch, l.Standing)
	}
	return upgrade(l.Standing)
}

// Occupied reports whether something is in the release's place that may be no
// release at all. An install then goes ahead only if it can destroy nothing.
func (s Standing) Occupied() bool {
	return s == Standing{Foreign, Cause(seenOccupied)} || s == Standing{Foreign, Cause(latchAlone)}
}

// Untracked reports whether the release came from outside Argo CD, whose status then does not list all its objects.
func (s Standing) Untracked() bool {
	return s.State == Foreign && !s.Occupied() && s.Cause != Cause(syncedNatively)
}

// keepCourse holds a running sync to what it began with, whatever has been learnt since.
// Argo CD fetches the manifests again at each step, and would otherwise run a mix of two sets of hooks.
func (d *Decision) keepCourse(running *Sync) {
	event := d.Event
	switch {
	case running.attempt.Course != "":
		event, d.Markers.Attempt = running.attempt.Course.Event(), running.attempt
	case running.installs(false):
		event = Install
	}
	if running.atLatch != noLatch {
		d.Markers.Latch = running.latch
	}
	// Once the install has acted, to refuse it could leave a hook deleted and not made again.
	pastRefusal := d.Standing.Occupied() && running.acted
	if (event == Install) != (d.Event == Install) || pastRefusal {
		d.Standing = Standing{Installed, alreadyRunning}
		if event == Install {
			d.Standing.State = New
		}
	}
	d.Event = event
}

// pickRecord finds the revision that the inputs already have, or names a new one.
func (l Ledger) pickRecord(d *Decision, s Status, q Question, ofRunningSync bool) error {
	d.Contents, d.Since = l.Contents, l.Synced
	running, earlier := s.running().Record, l.lastUse(func(u Use) bool { return u.Record.Inputs == q.Inputs })
	// A revision that was rendered as an upgrade has looked up values, and skipped what an install makes.
	fitsEvent := d.Event != Install || earlier.Record.Operation == Install
	isDeployed := earlier == l.latest()
	rollsBack := s.RollingBack && ofRunningSync
	mayReturn := isDeployed || rollsBack
	switch {
	case !running.IsZero() && ofRunningSync:
		d.Record, d.Used = running, true
	case !earlier.Record.IsZero() && fitsEvent && mayReturn:
		d.Record, d.Used = earlier.Record, true
	case l.behindHistory(s):
		return protocol.ErrUncompared.With("a sync has succeeded of which the plugin has seen nothing yet; give the Application a hard refresh")
	default:
		if s.Trying() && !ofRunningSync {
			l.assumeSuccess(s)
		}
		d.Contents, d.Record = l.Contents, l.newRecord(d.Event, s, q)
		if q.RollbackOnRevert && d.Event == Upgrade {
			d.RevertsTo = l.lastUse(func(u Use) bool { return u.Record.Inputs == q.Inputs && u.Done }).Record
		}
		if !d.RevertsTo.IsZero() {
			d.Record.Operation = Rollback
		}
	}
	return nil
}

// assumeSuccess lets a commit that comes during an upgrade see what that upgrade is about to make.
func (l *Ledger) assumeSuccess(s Status) {
	r := s.running().Record
	if r.IsZero() {
		r = l.offerFor(s.Commits)
	}
	if r.Number >= l.highest() && !r.IsZero() {
		l.Contents = l.clone()
		l.noteApplied(r)
	}
}

// newRecord follows Helm's count, in which each sync is one `helm upgrade`.
func (l Ledger) newRecord(event Operation, s Status, q Question) Record {
	number := l.highest()
	if event != Install {
		number = max(number, q.Adopted, max(l.Syncs, s.Syncs)-l.Prior, 1)
	}
	return Record{Number: number + 1, Operation: event, Inputs: q.Inputs, Life: l.Life, Basis: l.basis()}
}

// pickCourse says which hooks of the event are owed, unless a running sync has said so.
func (l Ledger) pickCourse(d *Decision) {
	course := d.Markers.Attempt.Course
	switch {
	case course != "":
	case d.Event == Install && d.Standing.State == Installing:
		course = protocol.ResumedInstall
	case d.Event == Install:
		course = protocol.FullInstall
	case d.Record == l.Synced:
		course = protocol.Repeat
	case d.Record.Operation == Rollback && !l.useOf(d.Record).Done:
		course, d.Standing.Cause = protocol.FirstRollback, reverted
	default:
		course = protocol.FirstUpgrade
	}
	d.Event, d.Markers.Attempt = course.Event(), protocol.Attempt{Record: d.Record, Course: course, Count: d.Markers.Latch.Count}
	if course != protocol.Repeat && d.Since == d.Record {
		// Stale manifests have begun the revision's first sync again, with the hooks of that sync.
		d.Since = l.lastUse(func(u Use) bool { return u.Done && u.Record != d.Record }).Record
	}
}

func (l Ledger) lastUse(match func(Use) bool) Use {
	for _, u := range slices.Backward(l.Uses) {
		if u.Record.Number > l.Floor && match(u) {
			return u
		}
	}
	return Use{}
}
