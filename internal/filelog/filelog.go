// Package filelog makes an edit count when it is to a file that the input
// digest does not cover.
//
// The digest guesses which of a chart's files its templates read, and cannot be
// improved, since that would move every release. A render does see which files
// are read. A Log remembers those that the digest missed, with a sum of their
// content, and gives the same inputs another digest once that sum has changed.
//
// It is pure, and of this project imports only internal/helm.
package filelog

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/helm"
)

// maxUnused bounds the lines that a Log keeps for digests that were never deployed.
const maxUnused = 8

// Log belongs to one release, oldest line first. The store keeps its JSON form.
type Log []Line

// Line says which files stand behind one digest.
type Line struct {
	// Base is the chart's own digest, and Digest the one that the revision goes by.
	// They differ for a revision that an edit to these files brought about.
	Base   string `json:"base"`
	Digest string `json:"digest"`
	// Reads are those that Base does not cover. With none, Sum is empty too.
	Reads helm.Reads `json:"reads,omitzero"`
	Sum   string     `json:"sum,omitempty"`
}

// Chart is the part of chart.Chart that a Log needs.
type Chart interface {
	Digest() string
	SumFiles(helm.Reads) string
	ProbeFiles() helm.Reads
}

// Past is what the store knew of a release before this request.
type Past struct {
	// Digests are those of all revisions that may be stored or deployed.
	Digests []string
	// Edited is set if the store has fingerprints of the source, and none is
	// that of today's bytes.
	Edited bool
}

// Knows reports whether a digest has a line. A remembered digest with none
// comes from before the log, and must go through Identify once.
func (l Log) Knows(digest string) bool { return l.index(digest) >= 0 }

func (l Log) index(digest string) int {
	return slices.IndexFunc(l, func(line Line) bool { return line.Digest == digest })
}

func (line Line) holdsFor(c Chart) bool {
	return line.Reads.IsZero() || line.Sum == c.SumFiles(line.Reads)
}

// Identify returns the digest that a chart goes by, and the log with a line for it.
func (l Log) Identify(c Chart, past Past) (string, Log) {
	base := c.Digest()
	var reads helm.Reads
	for _, line := range slices.Backward(l) {
		if line.Base != base {
			continue
		}
		if line.holdsFor(c) {
			return line.Digest, l
		}
		reads = reads.Union(line.Reads)
	}
	changed := !reads.IsZero()
	if !changed && slices.Contains(past.Digests, base) {
		// This was rendered before the log began, so what its files then held is
		// unknown. Unless the source has been edited, take it to be what they hold now.
		reads = c.ProbeFiles()
		changed = past.Edited && c.SumFiles(reads) != c.SumFiles(helm.Reads{})
	}
	line := Line{Base: base, Digest: base}
	if !reads.IsZero() {
		line.Reads, line.Sum = reads, c.SumFiles(reads)
	}
	if changed {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %s", base, reads.Names, reads.Globs, line.Sum))
		line.Digest = hex.EncodeToString(sum[:])[:len(base)]
	}
	return line.Digest, append(l.trimmed(past), line)
}

// trimmed drops the oldest lines that no known digest needs.
func (l Log) trimmed(past Past) (kept Log) {
	for i, line := range l {
		if i >= len(l)-maxUnused || slices.Contains(past.Digests, line.Digest) {
			kept = append(kept, line)
		}
	}
	return kept
}

// ErrRaced means that another render has claimed the digest for other content.
var ErrRaced = errors.New("another commit, with other content in a file that the chart reads, was rendered at the same moment: refresh the Application")

// Note adds what a render has read to the line of its digest. Save the result
// before the rendered revision, and forget the remembered fingerprints with it:
// some may have been given this digest when the reads were not yet known.
func (l Log) Note(c Chart, digest string, reads helm.Reads) (Log, error) {
	l = slices.Clone(l)
	if !l.Knows(digest) {
		l = append(l, Line{Base: c.Digest(), Digest: digest})
	}
	line := &l[l.index(digest)]
	if !line.holdsFor(c) {
		return l, ErrRaced
	}
	line.Reads = line.Reads.Union(reads)
	line.Sum = c.SumFiles(line.Reads)
	return l, nil
}
