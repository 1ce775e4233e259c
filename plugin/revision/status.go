package revision

import (
	"fmt"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
)

// Status is what an Application says, at one moment, about one release.
type Status struct {
	UID        string
	Created    time.Time
	Generation int64
	Automated  bool
	Deletion   Deletion
	Comparison Comparison
	ComparedAt time.Time

	// Live is the highest record in the cluster.
	Live      Record
	LiveHooks []manifest.Key
	Presence  Presence

	// Syncs counts the history entries ever written, apart from a running sync's.
	Syncs int
	// NoHistory is set where revisionHistoryLimit is 0.
	NoHistory bool
	// Native is set if the last sync deployed this chart without the plugin.
	Native bool

	// Busy is set from the request for a sync until its end, retries included.
	Busy bool
	// Commits are those of that sync, if it names them by their hashes.
	Commits []string
	// RollingBack is set if that sync is Argo CD's rollback.
	RollingBack bool
	// Sync is the running or last sync. It is nil after a dry run.
	Sync *Sync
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

// Sync is one operation, as far as it concerns the release.
type Sync struct {
	Started, Finished  time.Time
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
}

func (s *Sync) id() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%d/%t/%s", s.Started.Unix(), s.Hooks, s.Record)
}
