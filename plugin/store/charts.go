package store

import (
	"slices"

	"argocd-helm-lifecycle/plugin/revision"
)

// maxCharts bounds the labels of inputs that are not in use.
const maxCharts = 8

// ChartLabel names the chart of some inputs, so that a list of releases need not open their entries.
type ChartLabel struct {
	Digest string `json:"digest"`
	Label  string `json:"label"`
}

// Chart returns the name and version of the chart that a digest was taken of, or "".
func (s *State) Chart(digest string) string {
	for _, c := range s.Charts {
		if c.Digest == s.APIs.Base(digest) {
			return c.Label
		}
	}
	return ""
}

// NoteChart remembers a digest's chart, and forgets the oldest that no revision in use has.
func (s *State) NoteChart(digest, label string) {
	if s.Chart(digest) != "" {
		return
	}
	inUse := s.Ledger.InUse()
	var kept []ChartLabel
	for i, c := range s.Charts {
		isRecent := len(s.Charts)-i < maxCharts
		if isRecent || slices.ContainsFunc(inUse, func(r revision.Record) bool { return s.APIs.Base(r.Digest) == c.Digest }) {
			kept = append(kept, c)
		}
	}
	kept = append(kept, ChartLabel{digest, label})
	s.Charts = kept
}
