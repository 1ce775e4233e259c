package revision

import (
	"fmt"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// Status is what an Application says, at one moment, about one release.
type Status struct {
	UID        string
	Created    time.Time
	Generation int64
	Automated  bool
	Deletion   Deletion
	Deleting   Deleting
	Comparison Comparison
	ComparedAt time.Time

	// Target is the record in the manifests that were compared.
	Target Record
	// Live is the highest record in the cluster.
	Live Record
	// LiveHooks are the chart's hooks in the cluster, apart from Jobs and Pods.
	LiveHooks []manifest.Key
	Presence  Presence

	// Syncs counts the history entries ever written, apart from a running sync's.
	Syncs int
	// NoHistory is set where revisionHistoryLimit is 0.
	NoHistory bool
	// Native is set if the last sync deployed this chart without the plugin.
	Native bool
	// Shared is set if the Application has other sources, whose objects the status lists too.
	Shared bool

	// Busy is set from the request for a sync until its end, retries included.
	Busy bool
	// Commits are those of that sync, if it names them by their hashes.
	Commits []string
	// RollingBack is set if that sync is Argo CD's rollback.
	RollingBack bool
	// Sync is the running or last sync. It is nil after a dry run.
	Sync *Sync

	deletedAt time.Time
	listing   listing
	// lastSuccess is the newest entry of the history.
	lastSuccess success
	// requested is Busy for any operation, be it a dry run.
	requested bool
	// operationStarted is when the last operation began, be it a dry run.
	operationStarted time.Time
}

// success is an entry of the history.
type success struct {
	at         time.Time
	commits    []string
	asCompared bool
}

// Trying reports whether a sync is at work or about to be. Between two retries none is.
func (s Status) Trying() bool {
	betweenRetries := s.Sync != nil && s.Sync.awaitsRetry
	return s.Busy && !betweenRetries
}

// running returns the sync that is at work, or an empty one.
func (s Status) running() *Sync {
	if s.Sync == nil || !s.Sync.Running {
		return &Sync{}
	}
	return s.Sync
}

// Applying reports whether a sync may be writing to the destination at this moment.
func (s Status) Applying() bool { return s.running().Running }

// Idle returns the status as if no sync were requested, for asking what the next one would be.
func (s Status) Idle() Status {
	s.Busy, s.RollingBack, s.Sync, s.Commits = false, false, nil, nil
	s.Syncs = 0 // a sync that the ledger has not accounted for does not hold up the answer
	return s
}

// Deletion is how far an Application's deletion has come.
type Deletion int

// The stages of deletion.
const (
	NotDeleted Deletion = iota
	// Blocked waits for a hook or has met an error, so the resources may yet be left running.
	Blocked
	// Cascading is removing the resources.
	Cascading
	// Leaving has removed the resources, or was told to leave them.
	Leaving
)

// Deleting is what Argo CD has seen of a deletion's hooks. It is zero for an Application that is not being deleted.
type Deleting struct {
	// Followed is set while a hook that Argo CD creates can be expected to show in Runs.
	Followed bool
	// Runs are the Jobs and Pods that the Application lists.
	Runs []manifest.Key
}

// Comparison says what the status describes.
type Comparison int

// The kinds of comparison.
const (
	// Current describes this Application at its present destination.
	Current Comparison = iota
	// NotYet is empty, or came with the Application from a backup.
	NotYet
	// OtherNamespace describes an earlier destination.
	OtherNamespace
	// OtherCluster describes an earlier destination, which may be this one under another name.
	OtherCluster
)

// Presence says whether anything of the Application is in its namespace.
type Presence int

// The kinds of presence.
const (
	Unknown Presence = iota
	Present
	Missing
)

// Sync is one try of an operation, as far as it concerns the release.
type Sync struct {
	Started, Finished time.Time
	// Running is false between two retries, when the results are those of the failed try.
	Running, Succeeded bool
	// Whole is false for a selective sync and self-heal; Hooks also for the apply strategy.
	Whole, Hooks bool
	// Rollback marks Argo CD's rollback.
	Rollback bool
	// InHistory is set if Status.Syncs counts this sync.
	InHistory bool
	// Record is zero until the sync has shown it.
	Record Record
	// Removed is set if the sync pruned the release's record and brought no other.
	Removed bool
	// Applied, Pruned and Kept list what the sync wrote, deleted, and left
	// although it is no longer rendered. AppliedHooks is apart from Applied.
	Applied, AppliedHooks, Pruned, Kept []manifest.Key

	// madeHooks are those of AppliedHooks that did not fail.
	madeHooks []manifest.Key
	// recordIsGuess is set if the results do not name the record, and it was taken from the comparison.
	recordIsGuess bool
	commits       []string
	// rejected are the resources that the API server did not take.
	rejected []manifest.Key
	// attempt is zero until the sync has shown one. A sync with no hooks never does.
	attempt protocol.Attempt
	latch   protocol.Latch
	atLatch latchOutcome
	// recordApplied is set once the last wave of resources has been applied, and reachedResources once any has.
	recordApplied, reachedResources bool
	// cutOff is set if the try was terminated or met an error, so that its results may not list all that it did.
	cutOff bool
	// acted is set once the try has done more than apply the plugin's own ConfigMaps.
	acted       bool
	awaitsRetry bool
	retries     int
}

// latchOutcome is what a sync did at the latch.
type latchOutcome int

const (
	// noLatch means that the sync has none, or has not come to it.
	noLatch latchOutcome = iota
	// passed means that an install went through it.
	passed
	// stopped means that an install found it used.
	stopped
	// placed means that an upgrade has put it in place.
	placed
)

// StoppedAtLatch reports whether the sync was an install that found its latch used.
func (s *Sync) StoppedAtLatch() bool { return s.atLatch == stopped }

// id tells one ended try from every other.
func (s *Sync) id() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%d/%d/%t/%t/%d", s.Started.Unix(), s.retries, s.awaitsRetry, s.Succeeded, len(s.Applied)+len(s.AppliedHooks))
}

// installs reports whether the sync runs install hooks, or would if it had any.
// With no attempt to say so, the caller's guess decides.
func (s *Sync) installs(guess bool) bool {
	if s.attempt.Course != "" {
		return s.attempt.Course.Event() == Install
	}
	return s.atLatch == passed || s.atLatch == stopped || guess
}
