package history

import (
	"fmt"
	"strings"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/need"
)

// advice names the way out. It quotes no message of Argo CD's but a refusal,
// since the error of a failed apply can hold a Secret's value.
func (d *Description) advice(failed []string) string {
	app, where := application.Typed(d.Release.App), ""
	if len(failed) > 0 {
		where = " at " + strings.Join(failed, ", ")
	}
	switch d.Needs {
	case need.Refused:
		return "The plugin refuses to render it: " + d.Refusal + "."
	case need.NotCompared:
		return fmt.Sprintf("Argo CD cannot compare it: `argocd app get %s` shows the error.", app)
	case need.StoppedAtLatch:
		return "The last sync was stopped before it changed anything, since it would have installed the release a second time. " +
			"Give the Application a hard refresh, and sync again."
	case need.HalfInstalled:
		return fmt.Sprintf("The last sync failed%s. `argocd app get %s` shows why: mend it, and sync again.", where, app)
	case need.SyncFailed:
		return fmt.Sprintf("The last sync failed%s. `argocd app get %s` shows why.", where, app)
	case need.NotAdopted:
		return fmt.Sprintf("Run `argocd-helm-lifecycle adopt %s` to keep its generated values.", app)
	}
	return ""
}
