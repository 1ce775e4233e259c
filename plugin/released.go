package plugin

import (
	"context"

	"argocd-helm-lifecycle/plugin/adoption"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/history"
	"argocd-helm-lifecycle/plugin/offline"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/store"
)

// These names have moved to packages of their own, and stay here for the programs that use them.
type (
	// Adoption is adoption.Adoption.
	Adoption = adoption.Adoption
	// Adopted is adoption.Adopted.
	Adopted = adoption.Adopted
	// Description is history.Description.
	Description = history.Description
	// Offline is offline.Release.
	Offline = offline.Release
	// Revision is history.Revision.
	Revision = history.Revision
)

// Describe is history.Describe.
func Describe(ctx context.Context, s store.Store, app *application.Application) ([]*Description, error) {
	return history.Describe(ctx, s, app)
}

// LoadOffline is offline.Load.
func LoadOffline(ctx context.Context, r *request.Request, settings Settings) (*Offline, error) {
	return offline.Load(ctx, r, settings.sequencePod())
}
