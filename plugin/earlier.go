package plugin

import (
	"context"
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// earlier returns translate.Options.Earlier for a new revision. The store knows
// most of it. Argo CD's status adds hook Jobs and Pods, which the store does not
// keep, and everything of a release that came over without adopt.
func (r *rendering) earlier() []manifest.Object {
	objects := r.holdings.Identities()
	for n, o := range objects {
		held := r.holdings.Objects[r.key(o)]
		if held.From.Rules > 0 && hook.Expires(held.Object) {
			objects[n] = asHook(o)
		}
	}
	for _, listed := range r.decision.Listed {
		o := listed.Object()
		_, known := r.holdings.Objects[r.key(o)]
		unadopted := r.holdings.Applied == nil
		// A hook that a sync cleans up may still be listed, and must not be counted on.
		lastingHook := unadopted && r.rendersLasting(o)
		switch {
		case known:
		case listed.Hook && hook.Runs(o), listed.Hook && lastingHook:
			objects = append(objects, asHook(o))
		case !listed.Hook && unadopted:
			objects = append(objects, o)
		}
	}
	return objects
}

func (r *rendering) rendersLasting(listed manifest.Object) bool {
	return slices.ContainsFunc(r.objects, func(o manifest.Object) bool { return r.key(o) == r.key(listed) && hook.Outlasts(o) })
}

// asHook marks an identity as that of an object which Argo CD has as a hook.
func asHook(o manifest.Object) manifest.Object {
	o.Annotations = map[string]string{hook.ArgoPhasesAnnotation: "Sync"}
	return o
}

// skipForeignCRDs leaves out each CRD of crds/ that was there before the install,
// as Helm does, since another release may own a newer version. Later revisions
// go on leaving it out. The plugin can know only where it may look CRDs up.
func (r *rendering) skipForeignCRDs(ctx context.Context, entry *store.Entry) error {
	installs := r.decision.Record.Operation == revision.Install
	if applied := r.holdings.Applied; applied != nil {
		entry.ForeignCRDs = slices.Clone(applied.ForeignCRDs)
	}
	var own []manifest.Object
	for _, o := range entry.Objects {
		fromFolder := o.FromCRDs && o.Kind == "CustomResourceDefinition"
		foreign := fromFolder && slices.Contains(entry.ForeignCRDs, o.Name)
		_, ours := r.holdings.Objects[r.key(o)]
		if fromFolder && installs && !foreign && !ours && r.live.MayFind(o.Kind) {
			found, err := r.live.Find(ctx, chart.Query{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name})
			if err != nil {
				return fmt.Errorf("checking whether %s exists: %w", o, err)
			}
			foreign = len(found) > 0
			if foreign {
				entry.ForeignCRDs = append(entry.ForeignCRDs, o.Name)
			}
		}
		if !foreign {
			own = append(own, o)
		}
	}
	if len(own) < len(entry.Objects) {
		entry.Objects = append([]manifest.Object{}, own...)
	}
	return nil
}
