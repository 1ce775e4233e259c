// Package need says why a release waits for a person, for status, list and the metrics of watch.
//
// It imports only application and revision, so that watch needs no renderer.
package need

import (
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
)

// Need is why a release waits for a person. The empty Need is none.
type Need string

// The needs, most pressing first.
const (
	Refused        Need = "refused"
	NotCompared    Need = "comparison-error"
	StoppedAtLatch Need = "stopped-at-latch"
	HalfInstalled  Need = "half-installed"
	SyncFailed     Need = "sync-failed"
	NotAdopted     Need = "not-adopted"
)

// All lists them in that order.
var All = []Need{Refused, NotCompared, StoppedAtLatch, HalfInstalled, SyncFailed, NotAdopted}

// Of says why a release in the given state gets no further by itself.
func Of(app *application.Application, status revision.Status, state revision.State) Need {
	refusal, last := app.Refusal(), status.Sync
	switch {
	case refusal != nil && !refusal.Passing:
		return Refused
	case refusal == nil && app.State.Conditions.Has("ComparisonError", ""):
		return NotCompared
	case status.Busy:
		return "" // the sync, or its next retry, may yet succeed
	case last != nil && last.StoppedAtLatch():
		return StoppedAtLatch
	case state == revision.Installing:
		return HalfInstalled
	case last != nil && !last.Succeeded:
		return SyncFailed
	case state == revision.Foreign:
		return NotAdopted
	}
	return ""
}
