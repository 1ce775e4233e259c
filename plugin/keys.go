package plugin

import (
	"encoding/base64"
	"fmt"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// keepKeys gives the Secrets and ConfigMaps of install hooks the generated values
// that they had before, since data may have been written with them. Lookups
// cannot do that: a chart has no reason to look up what it makes only once.
func (r *rendering) keepKeys(entry *store.Entry) error {
	for i, o := range r.objects {
		h, _ := hook.Parse(o)
		holdsValues := o.Is("", "Secret") || o.Is("", "ConfigMap")
		wouldChange := holdsValues && h.InstallOnly() && r.isGenerated(o) && !r.hides(o.Kind, o.Name)
		made, exists := r.madeBefore(r.key(o))
		if !wouldChange || !exists {
			continue
		}
		kept, err := withValuesOf(made, o, r.again[r.key(o)])
		if err != nil {
			return fmt.Errorf("keeping the values of %s: %w", o, err)
		}
		r.objects[i], entry.Objects = kept, r.objects
	}
	return nil
}

// madeBefore returns an object of an earlier try of this install, or of a release that was only taken for lost.
// An install after a deletion, or for a new value of reinstall, makes its keys anew, as under Helm.
func (r *rendering) madeBefore(key manifest.Key) (manifest.Object, bool) {
	if held, exists := r.holdings.Objects[key]; exists && !held.Remains {
		maker, record := held.From.Record, r.decision.Record
		if maker.Operation == revision.Install && maker.Life == record.Life && maker.Reinstall == record.Reinstall {
			return held.Object, true
		}
	}
	for old := r.holdings.Predecessor; old != nil && !r.decision.Overwrite; old = old.Predecessor {
		if held, exists := old.Objects[key]; exists {
			return held.Object, true
		}
	}
	return manifest.Object{}, false
}

// withValuesOf returns o with the value that made has for each key in which o and again differ.
func withValuesOf(made, o, again manifest.Object) (manifest.Object, error) {
	old, err := lookup.AsServed(made, manifest.Key{})
	if err != nil {
		return o, err
	}
	other, err := again.Decode()
	if err != nil {
		return o, err
	}
	// The API server moves stringData into data, and so does AsServed.
	for name, value := range manifest.Child(old, "data") {
		if text, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
			manifest.Child(old, "stringData")[name] = string(text)
		}
	}
	return o.Edit(func(fields manifest.Fields) error {
		for _, section := range []string{"data", "stringData", "binaryData"} {
			values, _ := fields[section].(manifest.Fields)
			for name, value := range values {
				was, known := manifest.Child(old, section)[name]
				if known && fmt.Sprint(value) != fmt.Sprint(manifest.Child(other, section)[name]) {
					values[name] = was
				}
			}
		}
		return nil
	})
}
