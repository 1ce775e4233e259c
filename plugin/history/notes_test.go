package history

import (
	"strings"
	"testing"

	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/plugin/store"
)

func TestNotesAreWithheldAfterALookupOfAnotherOwnersSecret(t *testing.T) {
	query := helm.Query{APIVersion: "v1", Kind: "Secret", Namespace: "sales", Name: "operator"}
	for sum, shown := range map[string]bool{"": true, "found": false} {
		d, entry := &Description{}, &store.Entry{Notes: "Log in with swordfish.", Answers: []store.Answer{{Query: query, Sum: sum}}}
		if err := d.addNotes(entry, []*store.Entry{entry}); err != nil {
			t.Fatal(err)
		}
		if (d.Notes == entry.Notes) != shown || strings.Contains(d.NotesWithheld, "Secret sales/operator") == shown {
			t.Errorf("with the answer %q: got %+v", sum, d)
		}
	}
}
