// Package revision answers "which revision, and which hooks?" with no I/O.
//
// Argo CD asks for manifests whenever its cache misses, and says nothing of
// why. So each render includes a ConfigMap whose name is its Record, and the
// Application's Status then shows which records were synced and which are live.
// That status forgets: any operation erases the one before. A Ledger therefore
// keeps what has been seen (Observe), and Decide reads the answer from it.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// Operation is what Helm would call a release, and so selects its hooks.
type Operation string

// The operations. Adopted marks objects taken from a running release, which are never synced.
const (
	Install  Operation = "install"
	Upgrade  Operation = "upgrade"
	Rollback Operation = "rollback"
	Adopted  Operation = "adopted"
)

// Inputs identifies what a revision was rendered from.
type Inputs struct {
	// Digest is the chart's; Rerun and Reinstall are Tokens of those parameters.
	Digest, Rerun, Reinstall string
}

// Token shortens a parameter's value for use in a record. It keeps "" as it is.
func Token(value string) string {
	if value == "" {
		return ""
	}
	return hash(8, value)
}

func hash(digits int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:digits]
}

// Record names one rendered revision. The zero Record means none.
type Record struct {
	Number    int
	Operation Operation
	Inputs
	// Life is that of the Ledger that issued the record.
	Life string
	// Basis identifies what lookups saw, so that a render that has not been
	// synced is not served once the release has moved on.
	Basis string
}

// The name of the record's ConfigMap is RecordPrefix+RELEASE.RECORD. A hook
// named with AttemptPrefix runs first in a sync, so that a sync that fails
// before it reaches the record still shows what it tried.
const (
	RecordPrefix  = "helm-lifecycle."
	AttemptPrefix = "helm-lifecycle-sync."
)

// IsZero reports whether r is no record.
func (r Record) IsZero() bool { return r == Record{} }

// String returns NUMBER.OPERATION.DIGEST-LIFE-BASIS[-rRERUN][-iREINSTALL].
func (r Record) String() string {
	if r.IsZero() {
		return ""
	}
	text := fmt.Sprintf("%d.%s.%s-%s-%s", r.Number, r.Operation, r.Digest, r.Life, r.Basis)
	if r.Rerun != "" {
		text += "-r" + r.Rerun
	}
	if r.Reinstall != "" {
		text += "-i" + r.Reinstall
	}
	return text
}

// Name returns the name of a release's ConfigMap.
func (r Record) Name(prefix, release string) string { return prefix + release + "." + r.String() }

// ParseName reverses Name. It returns no record for any other name.
func ParseName(prefix, release, name string) Record {
	var r Record
	if text, ok := strings.CutPrefix(name, prefix+release+"."); ok && r.UnmarshalText([]byte(text)) == nil {
		return r
	}
	return Record{}
}

// ReleaseIn returns the release that a record's ConfigMap is named for, or "" for any other name.
func ReleaseIn(name string) string {
	parts := strings.Split(strings.TrimPrefix(name, RecordPrefix), ".")
	release := strings.Join(parts[:max(0, len(parts)-3)], ".")
	if ParseName(RecordPrefix, release, name).IsZero() {
		return ""
	}
	return release
}

// MarshalText returns String.
func (r Record) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText accepts exactly what String returns.
func (r *Record) UnmarshalText(text []byte) error {
	*r = Record{}
	if len(text) == 0 {
		return nil
	}
	number, rest, _ := strings.Cut(string(text), ".")
	operation, rest, _ := strings.Cut(rest, ".")
	hashes := append(strings.Split(rest, "-"), "", "")
	parsed := Record{Operation: Operation(operation), Inputs: Inputs{Digest: hashes[0]}, Life: hashes[1], Basis: hashes[2]}
	parsed.Number, _ = strconv.Atoi(number)
	for _, token := range hashes[3:] {
		if value, ok := strings.CutPrefix(token, "r"); ok {
			parsed.Rerun = value
		} else if value, ok := strings.CutPrefix(token, "i"); ok {
			parsed.Reinstall = value
		}
	}
	if !parsed.valid() || parsed.String() != string(text) {
		return fmt.Errorf("%q is not a record", text)
	}
	*r = parsed
	return nil
}

func (r Record) valid() bool {
	known := r.Operation == Install || r.Operation == Upgrade || r.Operation == Rollback || r.Operation == Adopted
	return known && r.Number > 0 && r.Digest != "" && r.Life != "" && r.Basis != "" &&
		strings.Trim(r.Digest+r.Life+r.Basis+r.Rerun+r.Reinstall, "0123456789abcdef") == ""
}
