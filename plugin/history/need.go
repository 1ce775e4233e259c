package history

import (
	"fmt"
	"strings"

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

// Needs lists them all.
var Needs = []Need{Refused, NotCompared, StoppedAtLatch, HalfInstalled, SyncFailed, NotAdopted}

// NeedOf says why a release in the given state gets no further by itself.
func NeedOf(app *application.Application, status revision.Status, state revision.State) Need {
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

// advice names the way out. It quotes no message of Argo CD's but a refusal,
// since the error of a failed apply can hold a Secret's value.
func (d *Description) advice(failed []string) string {
	app, where := application.Typed(d.Release.App), ""
	if len(failed) > 0 {
		where = " at " + strings.Join(failed, ", ")
	}
	switch d.Needs {
	case Refused:
		return "The plugin refuses to render it: " + d.Refusal + "."
	case NotCompared:
		return fmt.Sprintf("Argo CD cannot compare it: `argocd app get %s` shows the error.", app)
	case StoppedAtLatch:
		return "The last sync was stopped before it changed anything, since it would have installed the release a second time. " +
			"Give the Application a hard refresh, and sync again."
	case HalfInstalled:
		return fmt.Sprintf("The last sync failed%s. `argocd app get %s` shows why: mend it, and sync again.", where, app)
	case SyncFailed:
		return fmt.Sprintf("The last sync failed%s. `argocd app get %s` shows why.", where, app)
	case NotAdopted:
		return fmt.Sprintf("Run `argocd-helm-lifecycle adopt %s` to keep its generated values.", app)
	}
	return ""
}
