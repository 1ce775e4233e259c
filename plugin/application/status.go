package application

import (
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/translate"
)

// AwaitingComparison begins the error by which generate asks Argo CD to look at
// the destination first. Argo CD then lists just the objects that are live.
const AwaitingComparison = "waiting for Argo CD to look at the destination"

// Status returns what the Application says about a release.
func (a *Application) Status(release string) revision.Status {
	automated := a.Spec.SyncPolicy.Automated
	s := revision.Status{
		UID: a.Metadata.UID, Created: a.Metadata.Created, Generation: a.Metadata.Generation,
		Automated:  automated != nil && (automated.Enabled == nil || *automated.Enabled),
		Deletion:   a.deletion(),
		Comparison: a.comparison(), ComparedAt: a.State.ReconciledAt,
		NoHistory: a.Spec.HistoryLimit != nil && *a.Spec.HistoryLimit == 0,
		Native:    a.native(release),
		Sync:      a.sync(release),
	}
	if s.Comparison == revision.Current {
		s.Live, s.LiveHooks, s.Presence = a.live(release), a.liveHooks(), a.presence(release)
	}
	if op := a.busyWith(); op != nil {
		s.Busy, s.RollingBack = true, a.isRollback(op)
		if commits := op.Sync.commits(); !slices.ContainsFunc(commits, notHash) {
			s.Commits = commits
		}
	}
	if history := a.State.History; len(history) > 0 {
		last := history[len(history)-1]
		s.Syncs = last.ID + 1
		// The controller writes the entry before it marks the sync as finished.
		if s.Sync != nil && s.Sync.Whole && last.Started.Equal(s.Sync.Started) {
			if s.Sync.InHistory = !s.Sync.Running; s.Sync.Running {
				s.Syncs--
			}
		}
	}
	return s
}

func notHash(commit string) bool {
	return len(commit) < 40 || strings.Trim(commit, "0123456789abcdef") != ""
}

func (a *Application) deletion() revision.Deletion {
	finalizer := func(prefix string) bool {
		return slices.ContainsFunc(a.Metadata.Finalizers, func(f string) bool { return strings.HasPrefix(f, prefix) })
	}
	switch {
	case a.Metadata.Deleted == nil:
		return revision.NotDeleted
	case !finalizer("resources-finalizer.argocd.argoproj.io"):
		return revision.Leaving
	case slices.Contains(a.Metadata.Finalizers, "pre-delete-finalizer.argocd.argoproj.io") || a.hasCondition("DeletionError", ""):
		return revision.Blocked
	}
	return revision.Cascading
}

func (a *Application) comparison() revision.Comparison {
	now, then := a.Spec.Destination, a.State.Sync.ComparedTo.Destination
	switch {
	case then == Destination{} || a.State.ReconciledAt.Before(a.Metadata.Created):
		return revision.NotYet
	case now.Namespace != then.Namespace:
		return revision.OtherNamespace
	// Argo CD 2 adds the server to a destination that is given by name.
	case now.Cluster() != then.Cluster() && (now.Name == "" || now.Name != then.Name):
		return revision.OtherCluster
	}
	return revision.Current
}

func (r resource) key() manifest.Key {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// object holds the identity alone.
func (r resource) object() manifest.Object {
	return manifest.Object{APIVersion: strings.TrimPrefix(r.Group+"/"+r.Version, "/"), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// record reads the name of a release's ConfigMap, and gives none for any other resource.
func (r resource) record(prefix, release string) revision.Record {
	if r.Group != "" || r.Kind != "ConfigMap" {
		return revision.Record{}
	}
	return revision.ParseName(prefix, release, r.Name)
}

// isLive errs towards no: OutOfSync means either missing or changed.
func (r resource) isLive() bool { return r.Status == "Synced" || r.RequiresPruning || r.Hook }

// lookupWorthy leaves out what the plugin adds, and hooks that are all run and no content.
func (r resource) lookupWorthy() bool {
	return !strings.HasPrefix(r.Name, revision.RecordPrefix) && !strings.HasPrefix(r.Name, revision.AttemptPrefix) &&
		(!translate.Runs(r.object()) || !r.Hook && r.HookType == "")
}

func (a *Application) live(release string) (highest revision.Record) {
	for _, r := range a.State.Resources {
		if record := r.record(revision.RecordPrefix, release); r.isLive() && record.Number > highest.Number {
			highest = record
		}
	}
	return highest
}

// Target returns the record in the manifests that Argo CD last compared.
func (a *Application) Target(release string) revision.Record {
	for _, r := range a.State.Resources {
		if record := r.record(revision.RecordPrefix, release); !record.IsZero() && !r.RequiresPruning {
			return record
		}
	}
	return revision.Record{}
}

func (a *Application) liveHooks() (keys []manifest.Key) {
	for _, r := range a.State.Resources {
		if r.Hook && r.lookupWorthy() {
			keys = append(keys, r.key())
		}
	}
	return keys
}

// Objects returns the identity of everything in the status, with its apiVersion.
func (a *Application) Objects() []manifest.Object {
	var objects []manifest.Object
	for _, r := range a.State.Resources {
		if r.lookupWorthy() {
			objects = append(objects, r.object())
		}
	}
	return objects
}

// presence says Missing only on positive evidence. A change of Argo CD's
// tracking method also turns every resource OutOfSync, and an outage Unknown.
func (a *Application) presence(release string) revision.Presence {
	home := a.Spec.Destination.Namespace
	var listed, outOfSync, missing int
	survivors := false
	for _, r := range a.State.Resources {
		switch {
		case r.Namespace == "" || home != "" && r.Namespace != home:
			// CRDs carry no tracking, so they prove nothing.
			survivors = survivors || r.Status == "Synced" && r.Kind != "CustomResourceDefinition"
			continue
		case r.isLive():
			return revision.Present
		case r.Health.Status == "Missing":
			missing++
		case r.Health.Status != "":
			return revision.Present
		}
		if listed++; r.Status == "OutOfSync" {
			outOfSync++
		}
	}
	if a.hasCondition("ComparisonError", "") {
		if listed == 0 && a.hasCondition("ComparisonError", AwaitingComparison) && !a.hasCondition("ComparisonError", "Failed to load live state") {
			return revision.Missing
		}
		return revision.Unknown
	}
	// Argo CD 2 gives each resource's health. Argo CD 3 gives the Application's,
	// which from 3.4 is Missing only if nothing at all is left; so what survives
	// outside the namespace must show that the manifests have not changed.
	gone := missing == listed || missing == 0 && (a.State.Health.Status == "Missing" || survivors && a.wasSynced(release))
	if listed > 0 && outOfSync == listed && gone {
		return revision.Missing
	}
	return revision.Unknown
}

// wasSynced reports whether the manifests last compared are those of the last sync.
func (a *Application) wasSynced(release string) bool {
	sync, target := a.sync(release), a.Target(release)
	return sync != nil && !target.IsZero() && sync.Record == target || a.Operation != nil && len(a.Operation.Sync.Resources) > 0
}
