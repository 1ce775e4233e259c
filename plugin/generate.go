package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/remote"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// generation is one call of Generate.
type generation struct {
	request  *request.Request
	settings Settings
	store    store.Store
	// source and chart do their work once, and chart only if it is needed.
	source func() (*chart.Source, error)
	chart  func() (*chart.Chart, error)

	release store.Release
	status  revision.Status
	live    *lookup.Live
}

// Generate returns what Argo CD is to apply for a request. Whatever it cannot
// read is an error, since a guess could replace a key or prune a resource.
func Generate(ctx context.Context, r *request.Request, s store.Store, settings Settings) ([]manifest.Object, error) {
	g := &generation{request: r, settings: settings, store: s}
	g.source = sync.OnceValues(func() (*chart.Source, error) { return chart.Read(ctx, r, remote.FromEnv(r.Project)) })
	g.chart = sync.OnceValues(func() (*chart.Chart, error) {
		source, err := g.source()
		if err != nil {
			return nil, err
		}
		return source.Load(ctx)
	})
	if r.Project != "" {
		go g.source() //nolint:errcheck // the next call returns the same error
	}
	plan, err := g.plan(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Objects()
}

func (g *generation) plan(ctx context.Context) (*translate.Plan, error) {
	r := g.request
	app, err := application.Get(ctx, g.store.Client, r.App)
	if err != nil {
		return nil, err
	}
	if reason := app.Mismatch(r); reason != "" {
		return g.preview(reason)
	}
	if r.Project == "" {
		r.Project = app.Project() // Argo CD 2 does not say, and downloads depend on it
	}
	g.release, g.status = g.store.ReleaseOf(app, r.Release()), app.Status(r.Release())
	g.live = lookup.NewLive(g.store.Client, app.Spec.Destination, g.settings.Lookup)
	if g.status.Deletion != revision.NotDeleted {
		return g.deletion(ctx)
	}
	if err := checkSpec(app, r); err != nil {
		return nil, err
	}
	decision, err := g.decide(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := g.entry(ctx, decision)
	if err != nil {
		return nil, err
	}
	if decision.Unverified && translate.EventMatters(entry.Objects) {
		return nil, errors.New(application.AwaitingComparison + ", which decides between install and upgrade hooks: " +
			"this clears at the next refresh")
	}
	options := g.settings.options(r, decision.Record, string(decision.Event))
	if translate.NeedsBaseline(entry.Objects) {
		if options.Baseline, err = g.baseline(ctx, decision); err != nil {
			return nil, err
		}
	}
	return translate.Build(entry.Objects, options)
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

// decide brings the ledger up to date even for a commit that does not render.
func (g *generation) decide(ctx context.Context) (revision.Decision, error) {
	var digest string
	var sourceErr error
	state, err := g.store.Update(ctx, g.release, true, func(state *store.State) {
		state.Ledger = state.Ledger.Observe(g.status)
		digest, sourceErr = g.digest(state)
	})
	if err = errors.Join(err, sourceErr); err != nil {
		return revision.Decision{}, err
	}
	r := g.request
	question := revision.Question{Inputs: inputs(r, digest), Commit: r.Commit, Adopted: r.AdoptRevision, RollbackOnRevert: r.RollbackOnRevert}
	if len(state.Ledger.Uses) == 0 {
		number, err := g.live.HelmRevision(ctx, r.Namespace, r.ReleaseName)
		if err != nil {
			return revision.Decision{}, fmt.Errorf("looking for a release of the Helm CLI: %w", err)
		}
		question.Adopted = max(question.Adopted, number)
	}
	return state.Ledger.Decide(g.status, question)
}

func (g *generation) digest(state *store.State) (string, error) {
	source, err := g.source()
	if err != nil {
		return "", err
	}
	shortcut := store.Shortcut{Fingerprint: source.Fingerprint()}
	if digest := state.Digest(shortcut.Fingerprint); digest != "" {
		return digest, nil
	}
	c, err := g.chart()
	if err != nil {
		return "", err
	}
	if shortcut.Digest = c.Digest(); c.Pinned() {
		state.Remember(shortcut)
	}
	return shortcut.Digest, nil
}

// offline plans the first revision, with no store and no lookup.
func (g *generation) offline(event string) (*translate.Plan, error) {
	c, err := g.chart()
	if err != nil {
		return nil, err
	}
	return (&Offline{Chart: c, request: g.request, settings: g.settings}).Plan(1, event)
}

// preview lets argocd-server validate a spec that it has not stored yet.
func (g *generation) preview(reason string) (*translate.Plan, error) {
	plan, err := g.offline(string(revision.Install))
	if err != nil {
		return nil, err
	}
	return plan, plan.Block(reason)
}

// deletion serves the delete hooks of the last revision, as Helm does, so it
// works whatever has happened to the chart since.
func (g *generation) deletion(ctx context.Context) (*translate.Plan, error) {
	state, err := g.store.Update(ctx, g.release, false, func(state *store.State) { state.Ledger = state.Ledger.Observe(g.status) })
	if err != nil {
		return nil, err
	}
	last := cmp.Or(state.Ledger.Last, g.status.Live)
	if sync := g.status.Sync; sync != nil {
		last = cmp.Or(sync.Record, last)
	}
	if last.IsZero() && !state.Ledger.Installed && !g.status.Native && g.status.Presence != revision.Present {
		return &translate.Plan{}, nil // nothing was ever deployed
	}
	if !last.IsZero() && last.Operation != revision.Adopted {
		entry, err := g.store.Entry(ctx, g.release, last)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			return translate.Build(entry.Objects, g.settings.options(g.request, last, translate.Delete))
		}
	}
	return g.offline(translate.Delete)
}
