package history

import (
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/mask"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/store"
)

// addNotes shows an entry's notes with the values of every stored revision's
// Secrets hidden, since a render looks up those of the revision before it.
func (d *Description) addNotes(entry *store.Entry, all []*store.Entry) error {
	if entry.Notes == "" {
		return nil
	}
	var objects []manifest.Object
	for _, e := range all {
		objects = append(objects, e.Objects...)
		for _, carried := range e.Carried {
			carried.Text = carried.Body
			objects = append(objects, carried.Object)
		}
	}
	objects, err := manifest.Flatten(objects)
	if err != nil {
		return err
	}
	if unknown := unknownSecret(entry, objects, d.Release.Namespace); unknown != "" {
		d.NotesWithheld = fmt.Sprintf("they may quote %s, which the chart looked up and the store does not hold", unknown)
		return nil
	}
	names := []string{d.Release.Name, d.Release.Namespace}
	for _, o := range objects {
		names = append(names, o.Name)
	}
	m := mask.New(names)
	if err := m.AddObjects(objects); err != nil {
		return err
	}
	// Notes can also print a value that they generate, or one derived from a Secret.
	d.Notes = m.Text(entry.Notes, func(word string) bool { return mask.LooksGenerated(word) && !m.InName(word) })
	return nil
}

// unknownSecret names a Secret that a lookup of the entry found, and that is not among the objects.
func unknownSecret(entry *store.Entry, objects []manifest.Object, home string) string {
	for _, answer := range entry.Answers {
		q := answer.Query
		if q.Kind != "Secret" || answer.Sum == "" {
			continue
		}
		wanted := manifest.Key{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}
		if !slices.ContainsFunc(objects, func(o manifest.Object) bool { return o.Key(home) == wanted }) {
			return lookup.Describe(q)
		}
	}
	return ""
}
