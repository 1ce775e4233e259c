package revision

import (
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/hook"
)

// StatusOf reads what a report says about its release.
func StatusOf(r argo.Report) Status {
	s := Status{
		UID: r.UID, Created: r.Created, Generation: r.Generation,
		Automated: r.Automated, NoHistory: r.NoHistory, Native: r.Native, Shared: r.Shared,
		Deletion: deletionOf(r), Deleting: deletingOf(r), deletedAt: r.Deleted,
		Comparison: comparisonOf(r), ComparedAt: r.Comparison.At, requested: r.Requested != nil,
	}
	if r.Operation != nil && r.Operation.Started.Before(r.Created) {
		r.Operation = nil // it came with the Application from a backup
	}
	if s.Comparison == Current {
		s.listing = readListing(r)
		s.Target, s.LiveHooks, s.Presence = s.listing.target, s.listing.hooks, s.listing.presence
		s.Live = highestOf(s.listing.records)
	}
	if op := r.Operation; op != nil {
		s.operationStarted = op.Started
		if !op.DryRun {
			s.Sync = readSync(r, s.Target)
		}
	}
	if request := r.Requested; request != nil && !request.DryRun {
		s.Busy, s.RollingBack = true, isRollback(*request)
		if !slices.ContainsFunc(request.Commits, isNoHash) {
			s.Commits = request.Commits
		}
	}
	s.readHistory(r.History)
	return s
}

func (s *Status) readHistory(last *argo.HistoryEntry) {
	if last == nil {
		return
	}
	s.Syncs = last.ID + 1
	s.lastSuccess = success{at: last.Finished, commits: last.Commits, asCompared: last.AsCompared}
	ofThisSync := s.Sync != nil && s.Sync.Whole && last.Started.Equal(s.Sync.Started)
	if !ofThisSync {
		return
	}
	// The entry before this sync's own is not known, only that it is older.
	s.lastSuccess = success{at: s.Sync.Started}
	if s.Sync.Running {
		s.Syncs-- // the controller writes the entry before it marks the sync as finished
	} else {
		s.Sync.InHistory = true
	}
}

// isRollback recognises what argocd-server's Rollback asks for.
func isRollback(r argo.Request) bool { return r.ApplyOnly && r.FromHistory }

func isNoHash(commit string) bool {
	return len(commit) < 40 || strings.Trim(commit, "0123456789abcdef") != ""
}

// deletionOf says what Argo CD means to do. Whether it did shows only when an Application looks again.
func deletionOf(r argo.Report) Deletion {
	cascades := slices.ContainsFunc(r.Finalizers, func(f string) bool { return strings.HasPrefix(f, "resources-finalizer.argocd.argoproj.io") })
	awaitsHook := slices.Contains(r.Finalizers, "pre-delete-finalizer.argocd.argoproj.io")
	switch {
	case r.Deleted.IsZero():
		return NotDeleted
	case !cascades:
		return Leaving
	case awaitsHook || r.Comparison.Conditions.Has("DeletionError", ""):
		return Blocked
	}
	return Cascading
}

// followedFor ends the wait for a hook that is never listed, as when an object that Argo CD does not track has its name.
const followedFor = 10 * time.Minute

func deletingOf(r argo.Report) (d Deleting) {
	if r.Deleted.IsZero() {
		return d
	}
	// With either condition, a refresh leaves the listing as it was (processAppRefreshQueueItem).
	frozen := r.Comparison.Conditions.Has("InvalidSpecError", "") || r.Comparison.Conditions.Has("UnknownError", "")
	d.Followed = !frozen && r.Comparison.At.Sub(r.Deleted) < followedFor
	for _, resource := range r.Comparison.Resources {
		if hook.Runs(resource.Object()) {
			d.Runs = append(d.Runs, resource.Key())
		}
	}
	return d
}

func comparisonOf(r argo.Report) Comparison {
	now, then := r.Destination, r.Comparison.Destination
	// Argo CD 2 adds the server to a destination that is given by name.
	sameName := now.Name != "" && now.Name == then.Name
	switch {
	case then == argo.Destination{} || r.Comparison.At.Before(r.Created):
		return NotYet
	case now.Namespace != then.Namespace:
		return OtherNamespace
	case now.Cluster() != then.Cluster() && !sameName:
		return OtherCluster
	}
	return Current
}

func highestOf(records []Record) (highest Record) {
	for _, r := range records {
		if r.Number > highest.Number {
			highest = r
		}
	}
	return highest
}
