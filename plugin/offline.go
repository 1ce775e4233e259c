package plugin

import (
	"context"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/remote"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/translate"
)

// Offline renders with no Application, store or lookup.
type Offline struct {
	Chart *chart.Chart

	request  *request.Request
	settings Settings
}

// LoadOffline reads and parses the request's chart.
func LoadOffline(ctx context.Context, r *request.Request, settings Settings) (*Offline, error) {
	downloads := remote.FromEnv(r.Project)
	downloads.PlainHTTP = r.PlainHTTP
	source, err := chart.Read(ctx, r, downloads)
	if err != nil {
		return nil, err
	}
	c, err := source.Load(ctx)
	return &Offline{Chart: c, request: r, settings: settings}, err
}

// Render returns Helm's objects for an event. A deletion has those of an install.
func (o *Offline) Render(number int, event string) ([]manifest.Object, error) {
	return o.Chart.Render(chart.Release{Revision: number, Install: operationOf(event) == revision.Install})
}

// Plan renders and translates. With no earlier revision to compare with, every
// resource counts as created in an install and as updated otherwise.
func (o *Offline) Plan(number int, event string) (*translate.Plan, error) {
	digest := make(chan string, 1)
	go func() { digest <- o.Chart.Digest() }()
	objects, err := o.Render(number, event)
	if err != nil {
		return nil, err
	}
	const none = "000000"
	record := revision.Record{Number: number, Operation: operationOf(event), Inputs: inputs(o.request, <-digest), Life: none, Basis: none}
	options := o.settings.options(o.request, record, event)
	options.Baseline.Unknown = record.Operation != revision.Install
	return translate.Build(objects, options)
}

func operationOf(event string) revision.Operation {
	if event == translate.Delete {
		return revision.Install
	}
	return revision.Operation(event)
}
