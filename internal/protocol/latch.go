package protocol

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	latchPrefix = "helm-lifecycle-latch."
	// latchAdvice ends both names, since Argo CD's error shows nothing else of ours.
	latchAdvice = ".hard-refresh-and-sync-again-or-run-adopt"
)

// Latch identifies a pair of ConfigMaps that lets one install through, ever. A
// sync that succeeds leaves the first, one that fails leaves the second, and an
// install fails on either before it has done anything.
//
// It leaves out the Application and the ledger on purpose: a renamed
// Application and a new ledger must meet the latch that the first install left.
type Latch struct {
	// Reinstall is the Token of the parameter reinstall.
	Reinstall string `json:"reinstall,omitempty"`
	// Count is how many tries of this install got past their latch and failed.
	Count int `json:"count,omitempty"`
}

// First returns the latch of the same install's first try.
func (l Latch) First() Latch { return Latch{Reinstall: l.Reinstall} }

// Names returns the names of the pair.
func (l Latch) Names(release string) (installed, tried string) {
	stem := fmt.Sprintf("%s%s.%d", latchPrefix, release, l.Count)
	if l.Reinstall != "" {
		stem += "-" + l.Reinstall
	}
	return stem + ".already-installed" + latchAdvice, stem + ".already-tried" + latchAdvice
}

// ParseLatch reverses Names, for either name.
func ParseLatch(release, name string) (Latch, bool) {
	text, ours := strings.CutPrefix(name, latchPrefix+release+".")
	if !ours {
		return Latch{}, false
	}
	text, _, _ = strings.Cut(text, ".")
	count, token, _ := strings.Cut(text, "-")
	l := Latch{Reinstall: token}
	l.Count, _ = strconv.Atoi(count)
	if installed, tried := l.Names(release); name != installed && name != tried {
		return Latch{}, false
	}
	return l, isHex(token)
}

// IsMarker reports whether a name is that of a record, an attempt or a latch, of any release.
func IsMarker(name string) bool {
	return slices.ContainsFunc([]string{RecordPrefix, AttemptPrefix, latchPrefix}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// EarlyWave is the highest sync wave of the resources that are applied ahead of
// the pre hooks. That one of them is there does not show that those hooks have run.
const EarlyWave = -1000

// PreviewKind is the kind, unknown to any cluster, that keeps a preview from being synced.
const PreviewKind = "PreviewOnly"
