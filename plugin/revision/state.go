package revision

import "slices"

// State is where a release stands. It says what the next sync is.
type State string

// The states.
const (
	// New has had no install that got as far as the resources. The next sync is an install.
	New State = "New"
	// Installing has its resources, and is owed the post-install hooks. The next
	// sync runs those, and leaves what the pre-install hooks made.
	Installing State = "Installing"
	// Installed is upgraded by the next sync.
	Installed State = "Installed"
	// Foreign is running, and the store holds nothing of it. The next sync is an upgrade, or an
	// install if it is only Occupied. Either is refused if it could replace a generated value.
	Foreign State = "Foreign"
	// Lost has nothing left in its namespace. The next sync is an install.
	Lost State = "Lost"
	// Deleted went with its Application. The next sync is an install, at revision 1.
	Deleted State = "Deleted"
)

// States lists them all.
var States = []State{New, Installing, Installed, Foreign, Lost, Deleted}

// Cause is why a release is in its state, or why a decision is what it is. The store keeps it.
type Cause string

// fact is something that a status proves has happened.
type fact string

const (
	// A sync went through the latch, if the chart has one, and began the install hooks.
	installStarted fact = "install-started"
	// The same, for a value of reinstall that no install has had.
	reinstallStarted fact = "reinstall-started"
	// An install with hooks applied a resource, after its pre-install hooks.
	resourcesApplied fact = "resources-applied"
	// An install succeeded, hooks and all.
	installFinished fact = "install-finished"
	// An install applied its resources, and nothing is left to say how it ended.
	endNotSeen fact = "end-not-seen"
	// A sync began as an upgrade.
	upgradeStarted fact = "upgrade-started"
	// An upgrade applied its resources.
	upgradeApplied fact = "upgrade-applied"
	// The record of a revision is live that this ledger has not seen synced.
	seenDeployed fact = "seen-deployed"
	// Resources of the chart exist, although no sync of the plugin has run.
	seenOccupied fact = "seen-occupied"
	// The latch is used, and no sync that the ledger knows of can have used it.
	latchFound fact = "latch-found"
	// The same, and nothing else of the release can be seen.
	latchAlone fact = "latch-alone"
	// Argo CD last deployed the chart without the plugin.
	syncedNatively fact = "synced-natively"
	// An Application that is gone left the release, and its values may not be passed on.
	leftByOtherProject fact = "left-by-other-project"
	// Nothing of the release is in its namespace.
	seenGone fact = "seen-gone"
	// A sync pruned the release, whose source had left the Application.
	sourceRemoved fact = "source-removed"
	// The Application is being deleted with its resources.
	applicationDeleted fact = "application-deleted"
	// The record or the latch of a release that was taken for gone is live.
	seenAgain fact = "seen-again"
	// A sync of manifests from before the loss or the deletion put resources back, with no install.
	staleSync fact = "stale-sync"
	// adopt copied the running objects.
	adopted fact = "adopted"
)

// previous, as the end of a transition, is the state that the release was in before.
const previous State = "previous"

// transition says what a fact does in some states.
type transition struct {
	from []State
	fact fact
	to   State
	// effect, if any, runs before the state changes.
	effect func(*Ledger)
	// reason ends the sentence "The next sync is … because".
	reason string
}

func in(states ...State) []State { return states }

// transitions is the whole of how a release changes state. A fact with no row
// for the present state changes nothing. The first row that fits is taken.
var transitions = []transition{
	{in(New), installStarted, New, nil, "no install has got as far as the resources yet"},
	{in(Lost, Deleted, Foreign), installStarted, New, (*Ledger).startOver, "no install has got as far as the resources yet"},
	{States, reinstallStarted, New, (*Ledger).startReinstall, "the install that reinstall asked for has not got as far as the resources yet"},
	{in(New), resourcesApplied, Installing, nil, "the install applied its resources, and its post-install hooks have not succeeded yet"},
	{in(New, Installing), installFinished, Installed, nil, "the install has succeeded"},
	{in(New, Installing), endNotSeen, Installed, nil, "the install applied its resources, and Argo CD no longer shows how it ended"},

	{in(New, Installing), upgradeStarted, previous, nil, "the release was running before the plugin took it over"},
	{in(New, Installing, Foreign), upgradeApplied, Installed, nil, "the release was running before the plugin took it over"},
	{in(New, Installing, Foreign), seenDeployed, Installed, nil, "a revision of the release is running"},

	{in(New), seenOccupied, Foreign, nil, "resources of the chart are in the namespace, and the plugin did not put them there"},
	{in(New, Installing, Lost, Deleted), latchFound, Foreign, (*Ledger).forgetContents, "the latch in the namespace shows that the release has been installed before"},
	{in(New, Installing, Lost, Deleted), latchAlone, Foreign, nil, "the latch in the namespace has been used, by a sync of which nothing else is known"},
	{States, syncedNatively, Foreign, (*Ledger).forgetContents, "Argo CD last deployed the chart without the plugin"},
	{in(New), leftByOtherProject, Foreign, nil, "an Application of another project left the release running"},

	{in(New, Installing, Installed, Foreign), seenGone, Lost, (*Ledger).suspend, "nothing is left of the release in its namespace"},
	{in(New, Installing, Installed), sourceRemoved, Lost, (*Ledger).suspendBehindLatch, "the release was pruned when its source left the Application"},
	{in(New, Installing, Installed, Foreign, Lost), applicationDeleted, Deleted, (*Ledger).suspend, "the Application was deleted with its resources"},
	{in(Lost, Deleted), seenAgain, previous, nil, "the release was taken for gone, and proved to be there"},
	{in(Lost, Deleted), staleSync, Lost, nil, "a sync put resources back after the release was gone, and ran no install hooks"},

	{in(Installing), adopted, Installing, nil, "the install's post-install hooks have not succeeded yet"},
	{States, adopted, Installed, nil, "the running release was adopted"},
}

// Standing is a state, with how the release came to it.
type Standing struct {
	State State `json:"state,omitempty"`
	Cause Cause `json:"cause,omitempty"`
}

// apply moves the release as the table says.
func (l *Ledger) apply(f fact) {
	t, found := transitionFor(l.State, f)
	if !found {
		return
	}
	if t.effect != nil {
		t.effect(l)
	}
	if t.to == previous {
		l.resume(f)
		return
	}
	l.Standing = Standing{t.to, Cause(f)}
	if t.to == Installed {
		l.Suspended, l.Unsettled, l.Found = nil, nil, nil
	}
}

func transitionFor(from State, f fact) (transition, bool) {
	for _, t := range transitions {
		if t.fact == f && slices.Contains(t.from, from) {
			return t, true
		}
	}
	return transition{}, false
}

// Causes that lie in a question and not in a status.
const (
	isNew          Cause = "new"
	newReinstall   Cause = "new-reinstall"
	reinstallEnded Cause = "reinstall-withdrawn"
	existsAlready  Cause = "exists-already"
	reverted       Cause = "reverted"
	alreadyRunning Cause = "sync-running"
)

var questionReasons = map[Cause]string{
	isNew:          "the release is new",
	newReinstall:   "reinstall has a new value",
	reinstallEnded: "the value of reinstall was withdrawn before its install succeeded",
	existsAlready:  "adopt-revision, or a record of the Helm CLI, says that the release exists",
	reverted:       "the inputs are those of an earlier revision, and rollback-on-revert is set",
	alreadyRunning: "the running sync began as one",
}

// Reason puts the cause in words that end the sentence "The next sync is … because".
func (s Standing) Reason() string {
	if reason, found := questionReasons[s.Cause]; found {
		return reason
	}
	reason := "an earlier version of the plugin left it so"
	for _, t := range transitions {
		if Cause(t.fact) != s.Cause {
			continue
		}
		if t.to == s.State {
			return t.reason
		}
		reason = t.reason
	}
	return reason
}
