package application

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/revision"
)

// Marks tell what has changed between two states of an Application, without keeping either.
type Marks struct {
	// Facts changes with anything that a ledger may need to see.
	Facts [sha256.Size]byte
	// Answer changes when cached manifests may be wrong whatever the ledger says.
	Answer [sha256.Size]byte
	// Entries changes when the store may have gained an entry, or finished with one.
	Entries [sha256.Size]byte
}

// Marks returns those of the Application's present state.
func (a *Application) Marks() Marks {
	facts := *a
	facts.Metadata.Generation = 0
	if a.atRest() {
		facts.State.ReconciledAt = a.Metadata.Created
	}
	// A try has ended when the operation has, and also when a retry is announced.
	var ended []any
	if op := a.operation(""); op != nil && op.Over() {
		ended = []any{op.Started, op.Finished, op.Phase}
	} else if op != nil && op.AwaitsRetry() {
		ended = []any{op.Started, op.Retries}
	}
	var targets []revision.Record
	for _, release := range a.Releases() {
		targets = append(targets, a.Target(release))
	}
	status := a.Status("")
	return Marks{
		Facts: mark(facts),
		Answer: mark(a.Metadata.UID, a.Metadata.Deleted, a.Metadata.Annotations, a.Spec, ended, status.RollingBack,
			status.Comparison, status.Deleting, a.hasInvalidSpec(), a.showsPreview()),
		Entries: mark(ended, targets),
	}
}

// atRest reports whether one more comparison with the same result could tell a ledger nothing.
func (a *Application) atRest() bool {
	op := a.State.Operation
	succeeded := op != nil && op.Phase == "Succeeded" && a.State.ReconciledAt.After(op.Finished)
	return succeeded && slices.ContainsFunc(a.State.Resources, func(r argo.Resource) bool { return r.Status == "Synced" && r.IsMarker() })
}

func mark(values ...any) [sha256.Size]byte {
	data, _ := json.Marshal(values) // they were decoded from JSON
	return sha256.Sum256(data)
}

func (a *Application) showsPreview() bool {
	return slices.ContainsFunc(a.State.Resources, func(r argo.Resource) bool { return r.Kind == protocol.PreviewKind })
}

// AwaitsInstall reports that generate is refusing a change until the running install has ended.
func (a *Application) AwaitsInstall() bool {
	return a.requested() != nil && a.Refusal() == protocol.ErrInstalling
}

// Releases returns the plugin's releases that the spec or the status names.
func (a *Application) Releases() []string {
	sources, resources := a.Sources(), a.State.Resources
	if op := a.State.Operation; op != nil {
		sources, resources = slices.Concat(sources, op.Result.all()), slices.Concat(resources, op.Result.Resources)
	}
	var names []string
	for _, s := range sources {
		if s.Ours() {
			names = append(names, a.Release(s))
		}
	}
	for _, r := range resources {
		if name := protocol.ReleaseIn(r.Name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LastSync returns when the last operation started.
func (a *Application) LastSync() time.Time {
	if op := a.State.Operation; op != nil {
		return op.Started
	}
	return time.Time{}
}

// Failed returns KIND/NAME of the hooks and resources that failed in the last operation.
func (a *Application) Failed() (names []string) {
	if a.State.Operation == nil {
		return nil
	}
	for _, r := range a.State.Operation.Result.Resources {
		if r.Status == "SyncFailed" || r.HookPhase == "Failed" || r.HookPhase == "Error" {
			names = append(names, r.Kind+"/"+r.Name)
		}
	}
	return names
}
