package application

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/translate"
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
	// The time of a comparison matters only while the release seems to be gone.
	if slices.ContainsFunc(a.State.Resources, resource.isLive) {
		facts.State.ReconciledAt = a.Metadata.Created
	}
	var finished []any
	if op := a.State.Operation; op != nil && !op.running() {
		finished = []any{op.Started, op.Finished, op.Phase}
	}
	var targets []revision.Record
	for _, release := range a.Releases() {
		targets = append(targets, a.Target(release))
	}
	op := a.busyWith()
	return Marks{
		Facts: mark(facts),
		Answer: mark(a.Metadata.UID, a.Metadata.Deleted, a.Metadata.Annotations, a.Spec, finished, op != nil && a.isRollback(op),
			a.comparison(), a.hasCondition("InvalidSpecError", ""), a.showsPreview()),
		Entries: mark(finished, targets),
	}
}

func mark(values ...any) [sha256.Size]byte {
	data, _ := json.Marshal(values) // they were decoded from JSON
	return sha256.Sum256(data)
}

func (a *Application) showsPreview() bool {
	return slices.ContainsFunc(a.State.Resources, func(r resource) bool { return r.Kind == translate.PreviewKind })
}

// AwaitsInstall reports that generate is refusing a change until the running install has ended.
func (a *Application) AwaitsInstall() bool {
	return a.busyWith() != nil && a.hasCondition("ComparisonError", revision.ErrInstalling.Error())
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
		if name := revision.ReleaseIn(r.Name); name != "" {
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
