package store

import (
	"context"
	"slices"
)

// place identifies a release whichever Application has it.
func (r Release) place() string { return hash(r.Cluster, r.Namespace, r.Name) }

// Rivals returns the states that other Applications have for the same name at the same destination.
func (s Store) Rivals(ctx context.Context, r Release) ([]*State, error) {
	rivals, err := s.states(ctx, kindLabel+"="+stateKind+","+placeLabel+"="+r.place())
	if err != nil {
		return nil, err
	}
	// A ledger of format 1 has no label for its place, but its name is a hash that includes it.
	ledgers, err := s.Client.ListMetadata(ctx, s.ref(""), kindLabel+"="+ledgerKind+",!"+supersededLabel)
	if err != nil {
		return nil, s.failed("read", err)
	}
	for _, ledger := range ledgers {
		other := r
		other.App = ledger.Annotations[appLabel]
		known := slices.ContainsFunc(rivals, func(state *State) bool { return state.Release == other })
		if known || ledger.Name != other.ledgerName() {
			continue
		}
		state, err := s.State(ctx, other)
		if err != nil {
			return nil, err
		}
		rivals = append(rivals, state)
	}
	return slices.DeleteFunc(rivals, func(state *State) bool { return state.Release.App == r.App }), nil
}

// Move gives a release's entries and state to another Application, unless that
// holds a revision of its own. The old Secrets go last, so an interrupted Move can be repeated.
func (s Store) Move(ctx context.Context, from *State, to Release) error {
	entries, err := s.Entries(ctx, from.Release)
	if err != nil {
		return err
	}
	for _, stored := range slices.Backward(entries) {
		entry, err := s.Entry(ctx, from.Release, stored.Record)
		if entry != nil {
			_, err = s.Add(ctx, to, entry)
		}
		if err != nil {
			return err
		}
	}
	moved, err := s.Update(ctx, to, true, func(state *State) {
		if state.Ledger.HoldsNothing() {
			*state = *from
			state.Release, state.Ledger = to, from.Ledger.TakenOver()
		}
	})
	if err != nil || moved.Ledger.Life != from.Ledger.Life {
		return err
	}
	return s.dropIf(ctx, from.Release, func(state *State) bool { return state.Ledger.UID == from.Ledger.UID })
}
