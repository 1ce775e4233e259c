package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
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
	return Hash(8, value)
}

// Hash returns the first hexadecimal digits of a hash of the parts.
func Hash(digits int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:digits]
}

// Record names one rendered revision. The zero Record means none.
type Record struct {
	Number    int
	Operation Operation
	Inputs
	// Life is that of the ledger that issued the record.
	Life string
	// Basis identifies what lookups saw, so that a render that has not been
	// synced is not served once the release has moved on.
	Basis string
}

// RecordPrefix starts the name of the ConfigMap that each revision adds to its
// resources. The name is RecordPrefix+RELEASE.RECORD.
const RecordPrefix = "helm-lifecycle."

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
	text, ours := strings.CutPrefix(name, prefix+release+".")
	if !ours {
		return Record{}
	}
	return parseRecord(text)
}

// parseRecord returns no record for text that is none.
func parseRecord(text string) (r Record) {
	_ = r.UnmarshalText([]byte(text)) // it leaves r zero when it fails
	return r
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
	known := slices.Contains([]Operation{Install, Upgrade, Rollback, Adopted}, r.Operation)
	complete := r.Number > 0 && r.Digest != "" && r.Life != "" && r.Basis != ""
	return known && complete && isHex(r.Digest+r.Life+r.Basis+r.Rerun+r.Reinstall)
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
