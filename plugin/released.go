package plugin

import (
	"context"

	"argocd-helm-lifecycle/plugin/adoption"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/history"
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
	// Revision is history.Revision.
	Revision = history.Revision
)

// Describe is history.Describe.
func Describe(ctx context.Context, s store.Store, app *application.Application) ([]*Description, error) {
	return history.Describe(ctx, s, app)
}
