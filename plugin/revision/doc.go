// Package revision answers "which revision, and which hooks?".
//
// Argo CD asks for manifests whenever its cache misses, and says nothing of
// why. What it has done shows only in the Application's status, which lags,
// forgets, and differs by version. The answer is therefore built in four steps:
//
//	read.go      StatusOf reads what a report proves, with listing.go and results.go
//	observe*.go  Ledger.Observe turns that into facts, oldest first
//	state.go     one table says what each fact does in each State
//	decide.go    Ledger.Decide gives the revision and the hooks, with the reason
//
// A ledger can still be wrong. So an install that could destroy something goes
// through a latch in the destination, which has the last word (latch.go).
//
// The package does no I/O and reads no clock. It may import the leaves of internal.
package revision
