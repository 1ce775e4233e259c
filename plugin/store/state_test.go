package store

import (
	"testing"
	"time"

	"argocd-helm-lifecycle/plugin/revision"
)

func TestANewerStatusIsSavedEvenIfItSaysNothingNew(t *testing.T) {
	s, _ := newStore(t)
	observe := func(generation int64) *State {
		state, err := s.Update(t.Context(), shop, true, func(state *State) {
			state.Ledger = state.Ledger.Observe(revision.Status{UID: "u", Generation: generation})
		})
		must(t, err)
		return state
	}
	observe(1)
	observe(3)
	wantEqual(t, observe(2).Ledger.Generation, 3)
}

func TestTrimSparesAPreviewThatArgoCDMayStillSync(t *testing.T) {
	now := time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)
	var entries []Stored
	for hours := range 30 {
		entries = append(entries, Stored{Record: record(hours + 1), Created: now.Add(-time.Duration(hours) * time.Hour)})
	}
	wantEqual(t, surplus(entries, revision.Ledger{}, nil, now), entries[25:])
}
