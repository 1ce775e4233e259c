package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/offline"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// Generate returns what Argo CD is to apply for a request. Whatever it cannot
// read is an error, since a guess could replace a key or prune a resource.
func Generate(ctx context.Context, r *request.Request, s store.Store, settings Settings) ([]manifest.Object, error) {
	plan, err := planFor(ctx, r, s, settings)
	if err != nil {
		return nil, err
	}
	return plan.Objects()
}

func planFor(ctx context.Context, r *request.Request, s store.Store, settings Settings) (*translate.Plan, error) {
	source := newChartSource(ctx, r)
	if r.Project != "" {
		go source.read() //nolint:errcheck // the next call returns the same error
	}
	app, err := application.Get(ctx, s.Client, r.App)
	if err != nil {
		return nil, err
	}
	if app != nil && app.Spec.Hydrator != nil {
		return nil, protocol.ErrHydrator.With("replace spec.sourceHydrator with spec.source, or render this chart without the plugin")
	}
	if reason := app.Mismatch(r); reason != "" {
		return preview(source, settings, reason)
	}
	if r.Project == "" {
		r.Project = app.Project() // Argo CD 2 does not say, and downloads depend on it
	}
	rel := newRelease(r, app, s, settings, source)
	if rel.status.Deletion != revision.NotDeleted {
		return deletion(ctx, rel, source, s)
	}
	if err := checkSpec(app, r); err != nil {
		return nil, err
	}
	return rel.plan(ctx)
}

func newRelease(r *request.Request, app *application.Application, s store.Store, settings Settings, source source) *release {
	rel := &release{
		request: r, settings: settings, source: source, store: s,
		id: s.ReleaseOf(app, r.Release()), status: app.Status(r.Release()),
		live:     lookup.NewLive(s.Client, app.Spec.Destination, settings.Lookup),
		replaces: slices.Contains(app.Spec.SyncPolicy.Options, "Replace=true"),
	}
	rel.readStatus = func(ctx context.Context) (revision.Status, error) { return readStatus(ctx, s, rel.id) }
	rel.takeOver = func(ctx context.Context) error { return takeOver(ctx, s, s, rel.id, r.Project) }
	return rel
}

func readStatus(ctx context.Context, s store.Store, id store.Release) (revision.Status, error) {
	app, err := application.Get(ctx, s.Client, id.App)
	if err != nil {
		return revision.Status{}, err
	}
	if app == nil || s.ReleaseOf(app, id.Name) != id {
		return revision.Status{}, errors.New("the Application was deleted or moved while it was being rendered: refresh it")
	}
	return app.Status(id.Name), nil
}

func checkSpec(app *application.Application, r *request.Request) error {
	if len(app.SourcesOf(r.Release())) > 1 {
		return fmt.Errorf("two sources of this Application make the release %q: give each its own release-name or, to keep the name, release-id", r.Release())
	}
	if r.RevisionTrigger == request.TriggerCommit && app.Metadata.Annotations.GeneratePaths != "" {
		return errors.New("revision-trigger: commit needs every commit, and the annotation manifest-generate-paths hides some: remove one of the two")
	}
	return nil
}

// planOffline plans the first revision, with no store and no lookup.
func planOffline(source *chartSource, settings Settings, event string, brake translate.Brake) (*translate.Plan, error) {
	c, err := source.load()
	if err != nil {
		return nil, err
	}
	release := offline.New(c, source.request, settings.sequencePod())
	release.Brake = brake
	return release.Plan(1, event)
}

// preview lets argocd-server validate a spec that it has not stored yet.
func preview(source *chartSource, settings Settings, reason string) (*translate.Plan, error) {
	plan, err := planOffline(source, settings, string(revision.Install), translate.Brake{})
	if err != nil {
		return nil, err
	}
	return plan, plan.Block(reason)
}

// deletion serves the delete hooks of the last revision, as Helm does, so it
// works whatever has happened to the chart since.
func deletion(ctx context.Context, rel *release, source *chartSource, s store.Store) (*translate.Plan, error) {
	entry, deployed, err := rel.lastEntry(ctx)
	switch {
	case err != nil:
		return nil, err
	case !deployed:
		return &translate.Plan{}, nil
	}
	// Only watch takes a brake off again, by evicting the manifests that have it.
	brake := translate.Brake{On: rel.status.Deleting.Followed && watchIsAtWork(ctx, s), Seen: rel.status.Deleting.Runs}
	if entry == nil {
		return planOffline(source, rel.settings, translate.Delete, brake)
	}
	options := rel.storedOptions(entry, translate.Delete)
	options.Brake = brake
	return translate.Build(entry.Objects, options)
}

// watchIsAtWork is false for a report that cannot be read, which must not stop a deletion.
func watchIsAtWork(ctx context.Context, s store.Store) bool {
	report, _ := s.Report(ctx)
	return report != nil && report.AtWork(time.Now())
}
