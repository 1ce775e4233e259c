package plugin

import (
	"context"
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// entry returns the decided revision from the store, and puts it there first if it is new.
func (g *generation) entry(ctx context.Context, d revision.Decision) (*store.Entry, error) {
	entry, err := g.store.Entry(ctx, g.release, d.Record)
	if entry != nil || err != nil {
		return entry, err
	}
	if !d.RevertsTo.IsZero() {
		if entry, err = g.store.Entry(ctx, g.release, d.RevertsTo); err != nil {
			return nil, err
		}
	}
	if entry == nil {
		if entry, err = g.render(ctx, d); err != nil {
			return nil, err
		}
	}
	entry.Record, entry.Commit = d.Record, g.request.Commit
	return g.store.Add(ctx, g.release, entry)
}

func (g *generation) render(ctx context.Context, d revision.Decision) (*store.Entry, error) {
	c, err := g.chart()
	if err != nil {
		return nil, err
	}
	entry := &store.Entry{Chart: c.Label()}
	release := chart.Release{Revision: d.Record.Number, Install: d.Record.Operation == revision.Install}
	if d.Used {
		if entry.Objects = reproduce(c, release); entry.Objects == nil {
			return nil, g.lost(d.Record)
		}
		return entry, nil
	}
	var missing error
	resolver := &lookup.Resolver{Live: g.live, Stored: &lookup.Stored{
		Contents: d.Contents, Home: g.request.Home(),
		Open: func(ctx context.Context, record revision.Record) ([]manifest.Object, error) {
			base, err := g.store.Entry(ctx, g.release, record)
			if base != nil {
				return base.Objects, nil
			}
			// A new value of rerun is the user's word to go on without it.
			if err == nil && (d.Record.Rerun == "" || d.Record.Rerun == record.Rerun) {
				missing = g.lost(record)
				err = missing
			}
			return nil, err
		},
	}}
	release.Lookup = resolver.Lookup(ctx)
	entry.Objects, err = c.Render(release)
	switch {
	case missing != nil:
		return nil, missing
	case err != nil && resolver.Missed && !release.Install && d.Contents.Applied.IsZero():
		return nil, fmt.Errorf("%w\nThe chart looked up objects from before the plugin, which are not in the store: run `%s`", err, g.adoptCommand())
	}
	entry.Lookups = resolver.Log()
	return entry, err
}

// reproduce renders a revision again, if that is sure to give what it gave the first time.
func reproduce(c *chart.Chart, release chart.Release) []manifest.Object {
	looked := false
	release.Lookup = func(chart.Query) ([]manifest.Fields, error) {
		looked = true
		return nil, nil
	}
	first, firstErr := c.Render(release)
	second, secondErr := c.Render(release)
	if looked || firstErr != nil || secondErr != nil || !slices.EqualFunc(first, second, func(a, b manifest.Object) bool { return a.Text == b.Text }) {
		return nil
	}
	return append([]manifest.Object{}, first...)
}

func (g *generation) lost(record revision.Record) error {
	return fmt.Errorf("revision %d was deployed but is not in the store, and rendering without it could replace generated values: "+
		"restore the store, or run `%s` to take the values from the cluster, or set the parameter rerun to a new value to render them anew",
		record.Number, g.adoptCommand())
}

func (g *generation) adoptCommand() string { return "argocd-helm-lifecycle adopt " + g.request.App }

// baseline returns what conditions are judged against.
func (g *generation) baseline(ctx context.Context, d revision.Decision) (translate.Baseline, error) {
	switch {
	case d.Event == revision.Install:
		return translate.Baseline{}, nil
	case d.Since == d.Record || d.Since.IsZero():
		return translate.Baseline{Same: d.Since == d.Record, Unknown: d.Since.IsZero()}, nil
	}
	entry, err := g.store.Entry(ctx, g.release, d.Since)
	if entry == nil {
		return translate.Baseline{Unknown: true}, err
	}
	return translate.Baseline{Objects: entry.Objects}, nil
}
