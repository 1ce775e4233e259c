package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"argocd-helm-lifecycle/plugin/revision"
)

const (
	maxShortcuts = 4
	maxRaces     = 20
)

// State is a release's one Secret that changes.
type State struct {
	Release Release         `json:"release"`
	Ledger  revision.Ledger `json:"ledger"`
	// Shortcuts spare a stored revision the parsing of its chart.
	Shortcuts []Shortcut `json:"shortcuts,omitempty"`
}

// Shortcut is the digest of the source with a given fingerprint.
type Shortcut struct {
	Fingerprint string `json:"fingerprint"`
	Digest      string `json:"digest"`
}

// Digest returns the digest remembered for a fingerprint, or "".
func (s *State) Digest(fingerprint string) string {
	if i := slices.IndexFunc(s.Shortcuts, func(c Shortcut) bool { return c.Fingerprint == fingerprint }); i >= 0 {
		return s.Shortcuts[i].Digest
	}
	return ""
}

// Remember adds a shortcut, and forgets the oldest.
func (s *State) Remember(c Shortcut) {
	if s.Digest(c.Fingerprint) == "" {
		s.Shortcuts = append(s.Shortcuts[max(0, len(s.Shortcuts)+1-maxShortcuts):], c)
	}
}

func (r Release) ledgerName() string { return "ledger-" + r.hash() }

// State returns a release's state, or a new one if it has none.
func (s Store) State(ctx context.Context, r Release) (*State, error) {
	state, _, err := s.load(ctx, r)
	return state, err
}

func (s Store) load(ctx context.Context, r Release) (*State, *corev1.Secret, error) {
	found, err := s.get(ctx, r.ledgerName())
	if found == nil {
		return &State{Release: r, Ledger: revision.NewLedger(rand.Text())}, nil, err
	}
	state, err := s.decodeState(found)
	return state, found, err
}

// Update applies change to a release's state, and saves the result if it
// differs. It repeats change when another process got in between. For a release
// with no state it starts one, which it saves only if create is set.
func (s Store) Update(ctx context.Context, r Release, create bool, change func(*State)) (*State, error) {
	for race := 0; ; race++ {
		state, found, err := s.load(ctx, r)
		if err != nil {
			return nil, err
		}
		before := state.facts()
		change(state)
		if found == nil && !create || found != nil && bytes.Equal(before, state.facts()) {
			return state, nil
		}
		err = s.save(ctx, state, found)
		lost := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || found != nil && apierrors.IsNotFound(err)
		if !lost || race == maxRaces {
			return state, s.failed("write to", err)
		}
	}
}

// facts leaves out the generation, which changes with every refresh of the Application.
func (s State) facts() []byte {
	s.Ledger.Generation = 0
	data, _ := json.Marshal(s) // holds nothing that can fail to encode
	return data
}

func (s Store) save(ctx context.Context, state *State, old *corev1.Secret) error {
	data, err := pack(state)
	if err != nil {
		return err
	}
	if old == nil {
		return s.Client.Create(ctx, s.ref(""), secret("ledger", state.Release.ledgerName(), state.Release, data), nil)
	}
	old.Data = map[string][]byte{dataKey: data}
	return s.Client.Update(ctx, s.ref(old.Name), old)
}

func (s Store) decodeState(found *corev1.Secret) (*State, error) {
	var state State
	if _, err := unpack(found.Data[dataKey], &state); err != nil {
		return nil, s.unreadable(found.Name, err)
	}
	return &state, nil
}

// States returns the releases of an Application, at all its destinations past
// and present. With no name it returns those of every Application.
func (s Store) States(ctx context.Context, app string) ([]*State, error) {
	selector := kindLabel + "=ledger"
	if app != "" {
		selector += "," + appLabel + "=" + hash(app)
	}
	var list corev1.SecretList
	if err := s.Client.List(ctx, s.ref(""), selector, &list); err != nil {
		return nil, s.failed("read", err)
	}
	var states []*State
	var faults []error
	for i := range list.Items {
		if state, err := s.decodeState(&list.Items[i]); err == nil {
			states = append(states, state)
		} else {
			faults = append(faults, err)
		}
	}
	return states, errors.Join(faults...)
}
