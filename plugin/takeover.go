package plugin

import (
	"context"
	"slices"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// mover takes the writes of takeOver.
type mover interface {
	storage
	Move(ctx context.Context, from *store.State, to store.Release) error
}

// takeOver looks for another Application's release of the same name at the same
// destination, for an Application that holds no revision of its own.
//
// Once the other has let go of the release, one of the same project carries it
// on. Its generated values never pass to another project.
func takeOver(ctx context.Context, s store.Store, w mover, id store.Release, project string) error {
	rivals, err := s.Rivals(ctx, id)
	if err != nil {
		return err
	}
	// One that seems to hold nothing may have deployed its last render unseen, so it counts too, but last.
	slices.SortStableFunc(rivals, func(a, b *store.State) int { return len(b.Ledger.Uses) - len(a.Ledger.Uses) })
	for _, rival := range rivals {
		app, err := application.Get(ctx, s.Client, rival.Release.App)
		if err != nil {
			return err
		}
		stillHasIt := app != nil && s.ReleaseOf(app, id.Name) == rival.Release && len(app.SourcesOf(id.Name)) > 0
		state, deployed := rival.Ledger.Current().State, !rival.Ledger.HoldsNothing()
		switch {
		case stillHasIt && !deployed:
		case stillHasIt:
			return protocol.ErrOwned.With("%s deploys the release %s to this namespace. To rename it, remove its finalizers and "+
				"delete it, which leaves its resources and runs no delete hook, and this one carries on. For a second release, set another release-name or release-id", rival.Release.App, id.Name)
		case rival.Project == project:
			return w.Move(ctx, rival, id)
		case deployed && state != revision.Deleted && state != revision.Lost:
			_, err := w.Update(ctx, id, true, func(state *store.State) { state.Ledger = state.Ledger.LeftRunning() })
			return err
		}
	}
	return nil
}
