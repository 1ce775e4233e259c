// Package apilog makes a revision of an API's arrival, for follow-capabilities.
//
// The input digest leaves the cluster's APIs out, since they come and go. A Log
// remembers those that a render asked for and did not find, and gives the same
// inputs another digest while one of them is served. Once a sync has used that
// digest it stays, so an API that goes away makes no revision.
//
// It is pure, and of this project imports only internal/protocol.
package apilog

import (
	"slices"

	"argocd-helm-lifecycle/internal/protocol"
)

// maxUnused bounds the lines that a Log keeps for digests that no sync has used.
const maxUnused = 16

// Log belongs to one release, oldest line first. The store keeps its JSON form.
type Log []Line

// Line is about the revisions of one digest.
type Line struct {
	// Base is the digest of the inputs, and Digest the one that the revisions go by.
	// They differ where the arrival of an API brought those about.
	Base   string `json:"base"`
	Digest string `json:"digest"`
	// Absent are the APIs that the templates asked for and did not find, sorted.
	Absent []string `json:"absent,omitempty"`
	// Offered marks the digest that Follow last gave for Base.
	Offered bool `json:"offered,omitempty"`
}

func (l Log) index(digest string) int {
	return slices.IndexFunc(l, func(line Line) bool { return line.Digest == digest })
}

// Base returns the digest of the inputs behind any digest.
func (l Log) Base(digest string) string {
	if i := l.index(digest); i >= 0 {
		return l[i].Base
	}
	return digest
}

// LastUsed returns the last of the used digests that stands for base, or else base.
func (l Log) LastUsed(base string, used []string) string {
	for _, digest := range slices.Backward(used) {
		if l.Base(digest) == base {
			return digest
		}
	}
	return base
}

// Offered returns what Follow last gave for base, or else base.
func (l Log) Offered(base string) string {
	for _, line := range l {
		if line.Base == base && line.Offered {
			return line.Digest
		}
	}
	return base
}

// Follow returns the digest that base goes by in a cluster that serves the
// given APIs. used are the digests that syncs have used, oldest first.
func (l Log) Follow(base string, used, served []string) (string, Log) {
	l = slices.Clone(l)
	digest := l.LastUsed(base, used)
	// A render with one new API may ask for another, which may have arrived too.
	for i := l.index(digest); i >= 0; i = l.index(digest) {
		arrived := slices.DeleteFunc(slices.Clone(l[i].Absent), func(api string) bool { return !slices.Contains(served, api) })
		if len(arrived) == 0 {
			break
		}
		digest = protocol.Hash(len(base), append([]string{digest}, arrived...)...)
	}
	if digest != base && l.index(digest) < 0 {
		l = append(l.trimmed(used), Line{Base: base, Digest: digest})
	}
	for i, line := range l {
		if line.Base == base {
			l[i].Offered = line.Digest == digest
		}
	}
	return digest, l
}

// Note adds the APIs that a render of a digest did not find. It removes none,
// since another render of that digest may be the one that is stored.
func (l Log) Note(digest string, used, absent []string) Log {
	l = slices.Clone(l)
	if l.index(digest) < 0 {
		l = append(l.trimmed(used), Line{Base: digest, Digest: digest, Offered: true})
	}
	line := &l[l.index(digest)]
	line.Absent = slices.Compact(slices.Sorted(slices.Values(slices.Concat(line.Absent, absent))))
	return l
}

// trimmed drops the oldest lines that no sync has used.
func (l Log) trimmed(used []string) (kept Log) {
	for i, line := range l {
		if i >= len(l)-maxUnused || slices.Contains(used, line.Digest) {
			kept = append(kept, line)
		}
	}
	return kept
}
