package adoption

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
)

// protectHooks puts Delete=false on the hooks that native Argo CD has made and
// Helm would leave, such as an install's key. They would otherwise go with the
// Application, and no manifest can annotate them without replacing their data.
// It returns a warning that names those which it could not change.
func (a Adoption) protectHooks(ctx context.Context, objects []manifest.Object) (warning string) {
	tracked := a.App.Objects()
	var faults []string
	for _, o := range objects {
		options := o.Annotations[hook.ArgoOptionsAnnotation]
		protected := hook.WithOption(options, "Delete=false")
		isTracked := slices.ContainsFunc(tracked, func(listed manifest.Object) bool { return listed.Key("") == o.Key("") })
		if !hook.OutlivesRelease(o) || !isTracked || protected == options {
			continue
		}
		if err := a.annotate(ctx, o, hook.ArgoOptionsAnnotation, protected); err != nil {
			faults = append(faults, fmt.Sprintf("%s (%v)", o, err))
		}
	}
	if faults == nil {
		return ""
	}
	return fmt.Sprintf("these hooks would be deleted with the Application, where Helm leaves them: give each the annotation %s: Delete=false\n  %s",
		hook.ArgoOptionsAnnotation, strings.Join(faults, "\n  "))
}

func (a Adoption) annotate(ctx context.Context, o manifest.Object, key, value string) error {
	resource, err := a.Destination.Resolve(ctx, o.APIVersion, o.Kind)
	if resource == nil {
		return err
	}
	patch := manifest.Fields{"metadata": manifest.Fields{"annotations": manifest.Fields{key: value}}}
	return kube.IgnoreNotFound(a.Destination.Patch(ctx, kube.RefTo(resource, o.Namespace, o.Name), patch))
}
