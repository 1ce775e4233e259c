package chart

import (
	"argocd-helm-lifecycle/internal/manifest"
)

const claimKind = "PersistentVolumeClaim"

// claimWatch handles charts that copy a field from their running claim, such as
// `volumeName: {{ (lookup ...).spec.volumeName }}`. The cluster fills that
// field in, so a claim from the store lacks it and the template writes a null.
// Applying a null clears the field, which a bound claim refuses.
type claimWatch struct{ found bool }

// watch returns lookup, noting whether it finds a claim.
func (w *claimWatch) watch(lookup Lookup) Lookup {
	return func(q Query) ([]manifest.Fields, error) {
		found, err := lookup(q)
		if q.Kind == claimKind && len(found) > 0 {
			w.found = true
		}
		return found, err
	}
}

// repair drops those nulls, which leaves the fields as the cluster has them.
func (w *claimWatch) repair(objects []manifest.Object) error {
	for i, o := range objects {
		if !w.found || !o.Is("", claimKind) {
			continue
		}
		dropped := false
		edited, err := o.Edit(func(fields manifest.Fields) error {
			spec := manifest.Child(fields, "spec")
			for _, name := range []string{"volumeName", "storageClassName", "volumeMode"} {
				if value, written := spec[name]; written && value == nil {
					delete(spec, name)
					dropped = true
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if dropped {
			objects[i] = edited
		}
	}
	return nil
}
