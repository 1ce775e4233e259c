package revision

import "argocd-helm-lifecycle/internal/protocol"

// The parts of a record. They are defined in package protocol, since other processes read them.
type (
	// Record names one rendered revision. The zero Record means none.
	Record = protocol.Record
	// Inputs identifies what a revision was rendered from.
	Inputs = protocol.Inputs
	// Operation is what Helm would call a release, and so selects its hooks.
	Operation = protocol.Operation
)

// The operations. Adopted marks objects taken from a running release, which are never synced.
const (
	Install  = protocol.Install
	Upgrade  = protocol.Upgrade
	Rollback = protocol.Rollback
	Adopted  = protocol.Adopted
)

// The prefixes of the names of a record and of an attempt.
const (
	RecordPrefix  = protocol.RecordPrefix
	AttemptPrefix = protocol.AttemptPrefix
)

// Token shortens a parameter's value for use in a record. It keeps "" as it is.
func Token(value string) string { return protocol.Token(value) }

// ParseName reverses Record.Name. It returns no record for any other name.
func ParseName(prefix, release, name string) Record { return protocol.ParseName(prefix, release, name) }

// ReleaseIn returns the release that a record's ConfigMap is named for, or "" for any other name.
func ReleaseIn(name string) string { return protocol.ReleaseIn(name) }
