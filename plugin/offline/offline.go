// Package offline makes of a request all that needs no Application, store or
// lookup. The commands render and plan show that, and generate starts from it.
//
// It may import chart, request, revision, translate and the leaves of internal.
package offline

import (
	"context"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/internal/remote"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/translate"
)

// SequencePod is the operator's settings for the pod of the sequence Job.
type SequencePod struct{ Image, Patch string }

// Release is a chart that has no past.
type Release struct {
	// Brake is for the deletion of a release that has no stored revision.
	Brake translate.Brake

	Chart *chart.Chart

	request *request.Request
	pod     SequencePod
}

// New takes the chart that was loaded for a request.
func New(c *chart.Chart, r *request.Request, pod SequencePod) *Release {
	return &Release{Chart: c, request: r, pod: pod}
}

// Load reads and parses the request's chart.
func Load(ctx context.Context, r *request.Request, pod SequencePod) (*Release, error) {
	downloads := remote.FromEnv(r.Project)
	downloads.PlainHTTP = r.PlainHTTP
	source, err := chart.Read(ctx, r, downloads)
	if err != nil {
		return nil, err
	}
	c, err := source.Load(ctx)
	return New(c, r, pod), err
}

// Render returns Helm's objects for an event. A deletion has those of an install.
func (o *Release) Render(number int, event string) ([]manifest.Object, error) {
	return o.Chart.Render(chart.Release{Revision: number, Install: operationOf(event) == revision.Install})
}

// Plan renders and translates. With no earlier revision to compare with, every
// resource counts as created in an install and as updated otherwise.
func (o *Release) Plan(number int, event string) (*translate.Plan, error) {
	return o.PlanWithLatch(number, event, false)
}

// PlanWithLatch is Plan, with the latch if the caller has found that the chart needs one.
func (o *Release) PlanWithLatch(number int, event string, latched bool) (*translate.Plan, error) {
	digest := make(chan string, 1)
	go func() { digest <- o.Chart.Digest() }()
	objects, err := o.Render(number, event)
	if err != nil {
		return nil, err
	}
	const none = "000000"
	record := revision.Record{Number: number, Operation: operationOf(event), Inputs: Inputs(o.request, <-digest), Life: none, Basis: none}
	options := Options(o.request, o.pod, record, event)
	options.Baseline.Unknown, options.Brake = record.Operation != revision.Install, o.Brake
	if latched {
		options.Latch.Installed, options.Latch.Tried = protocol.Latch{Reinstall: record.Reinstall}.Names(options.Release)
		options.Latch.Guards = event == string(revision.Install)
	}
	return translate.Build(objects, options)
}

func operationOf(event string) revision.Operation {
	if event == translate.Delete {
		return revision.Install
	}
	return revision.Operation(event)
}

// Inputs returns what identifies a revision of the request, given its chart's digest.
func Inputs(r *request.Request, digest string) revision.Inputs {
	return revision.Inputs{Digest: digest, Rerun: revision.Token(r.Rerun), Reinstall: revision.Token(r.Reinstall)}
}

// Options returns what a translation takes from the request and the record alone.
func Options(r *request.Request, pod SequencePod, record revision.Record, event string) translate.Options {
	return translate.Options{
		Event: event, Release: r.Release(), Namespace: r.Home(),
		Record: record.Name(revision.RecordPrefix, r.Release()), Attempt: record.Name(revision.AttemptPrefix, r.Release()),
		Wait: r.Wait, Tests: r.Tests, Sequence: r.Sequence, Parallelism: r.HookParallelism, Timeout: r.Timeout,
		Image: pod.Image, PodPatch: pod.Patch,
		Rules: translate.CurrentRules, Revision: record.Number, Rendered: string(record.Operation),
	}
}
