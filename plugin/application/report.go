package application

import (
	"reflect"
	"slices"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/revision"
)

// AwaitingComparison begins the error by which generate asks Argo CD to look at the destination first.
const AwaitingComparison = protocol.AwaitingComparison

// Status returns what the Application proves of a release.
func (a *Application) Status(release string) revision.Status {
	return revision.StatusOf(a.report(release))
}

// report gathers the fields that bear on a release.
func (a *Application) report(release string) argo.Report {
	r := argo.Report{
		Release: release, UID: a.Metadata.UID, Generation: a.Metadata.Generation,
		Created: a.Metadata.Created, Finalizers: a.Metadata.Finalizers,
		Destination: a.Spec.Destination,
		NoHistory:   a.Spec.HistoryLimit != nil && *a.Spec.HistoryLimit == 0,
		Shared:      len(a.Charts()) > 1,
		Native:      a.native(release),
		Comparison: argo.Comparison{
			At: a.State.ReconciledAt, Destination: a.State.Sync.ComparedTo.Destination, Health: a.State.Health.Status,
			Resources: a.State.Resources, HasPods: len(a.State.Summary.Images) > 0, Conditions: a.State.Conditions,
		},
		Requested: a.requested(),
		Operation: a.operation(release),
	}
	if a.Metadata.Deleted != nil {
		r.Deleted = *a.Metadata.Deleted
	}
	if automated := a.Spec.SyncPolicy.Automated; automated != nil {
		r.Automated = automated.Enabled == nil || *automated.Enabled
	}
	if history := a.State.History; len(history) > 0 {
		last := history[len(history)-1]
		r.History = &argo.HistoryEntry{
			ID: last.ID, Started: last.Started, Finished: last.Finished, Commits: last.commits(),
			AsCompared: a.asCompared(last.sources, last.revisions),
		}
	}
	return r
}

func (o *operationState) running() bool { return o.Phase == "Running" || o.Phase == "Terminating" }

// requested returns the operation that is asked for or running, or nil.
func (a *Application) requested() *argo.Request {
	switch state := a.State.Operation; {
	case state != nil && state.running():
		return new(a.begun(state))
	case a.Operation != nil:
		return new(a.request(*a.Operation))
	}
	return nil
}

// begun is the request of an operation that has started. Its result names the
// commits that it really syncs: the request may name a branch, and with retry.refresh an earlier commit.
func (a *Application) begun(state *operationState) argo.Request {
	request := a.request(state.Operation)
	if commits := state.Result.commits(); len(commits) > 0 {
		request.Commits = commits
	}
	return request
}

func (a *Application) request(op operation) argo.Request {
	sync := op.Sync
	inHistory := slices.ContainsFunc(a.State.History, func(e historyEntry) bool { return slices.Equal(e.commits(), sync.commits()) })
	return argo.Request{
		Commits: sync.commits(), DryRun: sync.DryRun, Selective: len(sync.Resources) > 0, ApplyOnly: sync.Strategy.Apply != nil,
		FromHistory: inHistory && len(sync.all()) > 0,
	}
}

func (a *Application) operation(release string) *argo.Operation {
	state := a.State.Operation
	if state == nil {
		return nil
	}
	result := state.Result
	return &argo.Operation{
		Request: a.begun(state), Phase: state.Phase, Message: state.Message, Retries: state.Retries,
		Started: state.Started, Finished: state.Finished, Results: result.Resources,
		AsCompared: a.asCompared(result.sources, result.revisions),
		HasRelease: slices.ContainsFunc(result.all(), func(s Source) bool { return s.Ours() && a.Release(s) == release }),
	}
}

// asCompared reports whether Argo CD's last comparison was of these sources, at these commits.
func (a *Application) asCompared(s sources, r revisions) bool {
	compared := a.State.Sync
	return slices.Equal(r.commits(), compared.commits()) && reflect.DeepEqual(s.all(), compared.ComparedTo.all())
}

// Target returns the record in the manifests that Argo CD last compared.
func (a *Application) Target(release string) revision.Record {
	for _, r := range a.State.Resources {
		record := protocol.ParseName(protocol.RecordPrefix, release, r.Name)
		if r.IsMarker() && !record.IsZero() && !r.RequiresPruning {
			return record
		}
	}
	return revision.Record{}
}

// Objects returns the identity of everything in the status, with its apiVersion.
// It leaves out what the plugin adds, and hook Jobs and Pods.
func (a *Application) Objects() []manifest.Object {
	var objects []manifest.Object
	for _, r := range a.State.Resources {
		isRun := r.Hook && hook.Runs(r.Object())
		if !isRun && !r.IsMarker() {
			objects = append(objects, r.Object())
		}
	}
	return objects
}

// Refusal returns the reason for which generate last gave Argo CD no manifests, or nil.
func (a *Application) Refusal() *protocol.Refusal {
	for _, c := range a.State.Conditions {
		if refusal := protocol.RefusalIn(c.Message); refusal != nil && c.Type == "ComparisonError" {
			return refusal
		}
	}
	return nil
}
