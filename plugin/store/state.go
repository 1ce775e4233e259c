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

	"argocd-helm-lifecycle/internal/apilog"
	"argocd-helm-lifecycle/internal/filelog"
	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/revision"
)

const (
	maxShortcuts = 4
	maxAsked     = 100
	maxRaces     = 20
)

// State is a release's one Secret that changes.
//
// Format 1 kept it in a Secret of the kind "ledger". A replica of that version
// would drop every field that it does not know, so the state has a Secret of its
// own. The ledger is read until that has been written, and is then marked as superseded.
type State struct {
	Release Release         `json:"release"`
	Ledger  revision.Ledger `json:"ledger"`
	// Project is that of the Application. Only another of the same project may take the release over.
	Project string `json:"project,omitempty"`
	// Shortcuts spare a stored revision the parsing of its chart.
	Shortcuts []Shortcut `json:"shortcuts,omitempty"`
	// Charts name the chart of each digest, for list.
	Charts []ChartLabel `json:"charts,omitempty"`
	// Files are those that renders have read and the digest does not cover.
	Files filelog.Log `json:"files,omitempty"`
	// APIs are those that renders have asked for and not found, under follow-capabilities.
	APIs apilog.Log `json:"apis,omitempty"`
	// Asked are the lookups of refused renders that nothing could answer, for adopt to copy.
	Asked []helm.Query `json:"asked,omitempty"`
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

// Remember adds or replaces a shortcut, and forgets the oldest.
func (s *State) Remember(c Shortcut) {
	if s.Digest(c.Fingerprint) == c.Digest {
		return
	}
	others := slices.DeleteFunc(slices.Clone(s.Shortcuts), func(old Shortcut) bool { return old.Fingerprint == c.Fingerprint })
	others = append(others, c)
	s.Shortcuts = others[max(0, len(others)-maxShortcuts):]
}

// NoteAsked notes lookups for adopt, and forgets the oldest.
func (s *State) NoteAsked(queries []helm.Query) {
	for _, q := range queries {
		if !slices.Contains(s.Asked, q) {
			s.Asked = append(s.Asked[max(0, len(s.Asked)+1-maxAsked):], q)
		}
	}
}

func (r Release) stateName() string  { return stateKind + "-" + r.hash() }
func (r Release) ledgerName() string { return ledgerKind + "-" + r.hash() }

// State returns a release's state, or a new one if it has none.
func (s Store) State(ctx context.Context, r Release) (*State, error) {
	state, _, err := s.load(ctx, r)
	return state, err
}

// load also returns the Secret that the state came from, or nil.
func (s Store) load(ctx context.Context, r Release) (*State, *corev1.Secret, error) {
	found, err := s.get(ctx, r.stateName())
	if found == nil && err == nil {
		found, err = s.get(ctx, r.ledgerName())
	}
	if found == nil || found.Labels[supersededLabel] != "" {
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
		before := state.text()
		change(state)
		unwanted := found == nil && !create
		unchanged := found != nil && bytes.Equal(before, state.text())
		if unwanted || unchanged {
			return state, nil
		}
		err = s.save(ctx, state, found)
		dropped := found != nil && apierrors.IsNotFound(err)
		lostRace := dropped || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if !lostRace || race == maxRaces {
			return state, s.failed("write to", err)
		}
	}
}

// text includes the Application's generation, even where nothing else has
// changed: it is what keeps an older status from being taken for news.
func (s *State) text() []byte {
	data, _ := json.Marshal(s) // holds nothing that can fail to encode
	return data
}

func (s Store) save(ctx context.Context, state *State, old *corev1.Secret) error {
	data, err := pack(state)
	if err != nil {
		return err
	}
	r := state.Release
	if old != nil && old.Name == r.stateName() {
		old.Data = map[string][]byte{dataKey: data}
		return s.Client.Update(ctx, s.ref(old.Name), old)
	}
	made := secret(stateKind, r.stateName(), r, data)
	made.Labels[placeLabel] = r.place()
	if err := s.Client.Create(ctx, s.ref(""), made, nil); err != nil || old == nil {
		return err
	}
	old.Labels = withLabel(old.Labels, supersededLabel, "true")
	// The state is read first, so it does no harm if a replica of format 1 has just written the ledger.
	if err := s.Client.Update(ctx, s.ref(old.Name), old); !apierrors.IsConflict(err) {
		return kube.IgnoreNotFound(err)
	}
	return nil
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	return labels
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
	selector := kindLabel + " in (" + stateKind + "," + ledgerKind + "),!" + supersededLabel
	if app != "" {
		selector += "," + appLabel + "=" + hash(app)
	}
	return s.states(ctx, selector)
}

func (s Store) states(ctx context.Context, selector string) ([]*State, error) {
	var list corev1.SecretList
	if err := s.Client.List(ctx, s.ref(""), selector, &list); err != nil {
		return nil, s.failed("read", err)
	}
	names := map[string]bool{}
	for _, item := range list.Items {
		names[item.Name] = true
	}
	var states []*State
	var faults []error
	for i, item := range list.Items {
		state, err := s.decodeState(&list.Items[i])
		if err != nil {
			faults = append(faults, err)
			continue
		}
		superseded := item.Name == state.Release.ledgerName() && names[state.Release.stateName()]
		if !superseded {
			states = append(states, state)
		}
	}
	return states, errors.Join(faults...)
}
