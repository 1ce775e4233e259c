package plugin

import (
	"context"
	"reflect"
	"sync"

	"argocd-helm-lifecycle/internal/filelog"
	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/remote"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/store"
)

// chartSource is the chart of a request. It is read once, and parsed only if that is needed.
type chartSource struct {
	request *request.Request
	read    func() (*chart.Source, error)
	load    func() (*chart.Chart, error)
}

func newChartSource(ctx context.Context, r *request.Request) *chartSource {
	s := &chartSource{request: r}
	s.read = sync.OnceValues(func() (*chart.Source, error) { return chart.Read(ctx, r, remote.FromEnv(r.Project)) })
	s.load = sync.OnceValues(func() (*chart.Chart, error) {
		source, err := s.read()
		if err != nil {
			return nil, err
		}
		return source.Load(ctx)
	})
	return s
}

// digest leaves a shortcut in the state, so that the same bytes need no parsing next time.
func (s *chartSource) digest(state *store.State) (string, error) {
	source, err := s.read()
	if err != nil {
		return "", err
	}
	shortcut := store.Shortcut{Fingerprint: source.Fingerprint()}
	remembered := state.Digest(shortcut.Fingerprint)
	if state.Files.Knows(remembered) {
		return remembered, nil
	}
	c, err := s.load()
	if err != nil {
		return "", err
	}
	past := filelog.Past{Edited: remembered == "" && len(state.Shortcuts) > 0}
	for _, use := range state.Ledger.Uses {
		past.Digests = append(past.Digests, state.APIs.Base(use.Record.Digest))
	}
	for _, known := range state.Shortcuts {
		past.Digests = append(past.Digests, known.Digest)
	}
	shortcut.Digest, state.Files = state.Files.Identify(c, past)
	state.NoteChart(shortcut.Digest, c.Label())
	if c.Pinned() {
		state.Remember(shortcut)
	}
	return shortcut.Digest, nil
}

func (s *chartSource) noteReads(state *store.State, digest string, reads helm.Reads) error {
	c, err := s.load()
	if err != nil {
		return err
	}
	before := state.Files
	state.Files, err = state.Files.Note(c, state.APIs.Base(digest), reads)
	if !reflect.DeepEqual(before, state.Files) {
		state.Shortcuts = nil // some may have been given this digest before the reads were known
	}
	return err
}

func (s *chartSource) renderer() (renderer, error) { return s.load() }
