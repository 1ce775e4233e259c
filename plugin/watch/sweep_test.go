package watch

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"argocd-helm-lifecycle/internal/kube/kubetest"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

func TestSweepKeepsWhatMayStillBeNeeded(t *testing.T) {
	server := kubetest.New(t)
	s := store.Store{Client: server.Client, Namespace: "store"}
	now := time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)
	record := revision.Record{Number: 1, Operation: revision.Install, Inputs: revision.Inputs{Digest: "d1"}, Life: "11", Basis: "ba"}
	keep := map[string]string{"helm.sh/resource-policy": "keep"}
	for app, release := range map[string]struct {
		state       revision.State
		days        int
		annotations map[string]string
	}{
		"old": {revision.Deleted, 8, nil}, "recent": {revision.Deleted, 6, nil}, "back": {revision.Deleted, 8, nil},
		"kept-secret": {revision.Deleted, 8, keep}, "orphaned": {revision.Installed, 8, nil},
	} {
		id := store.Release{App: app, Name: app}
		_, err := s.Update(t.Context(), id, true, func(state *store.State) {
			state.Ledger.State, state.Ledger.DeletedAt, state.Ledger.Applied = release.state, now.AddDate(0, 0, -release.days), record
		})
		if err != nil {
			t.Fatal(err)
		}
		secret := manifest.Object{APIVersion: "v1", Kind: "Secret", Name: "password", Annotations: release.annotations}
		if _, err := s.Add(t.Context(), id, &store.Entry{Record: record, Objects: []manifest.Object{secret}}); err != nil {
			t.Fatal(err)
		}
	}
	server.Put("/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/back", "{}")

	if err := New(s, nil, 1, slog.New(slog.DiscardHandler)).dropDeleted(t.Context(), now); err != nil {
		t.Fatal(err)
	}

	states, err := s.States(t.Context(), "")
	var left []string
	for _, state := range states {
		left = append(left, state.Release.App)
	}
	slices.Sort(left)
	if want := []string{"back", "kept-secret", "orphaned", "recent"}; err != nil || !slices.Equal(left, want) {
		t.Errorf("got %v and %v, want %v", left, err, want)
	}
}
