package watch

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/need"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// standing is what the metrics count of one release.
type standing struct {
	state revision.State
	needs need.Need
}

func standingOf(app *application.Application, state *store.State) standing {
	current := state.Ledger.Current().State
	return standing{current, need.Of(app, app.Status(state.Release.Name), current)}
}

// isOf reports whether the Application's spec has the release, at its present destination.
func (w *Watcher) isOf(app *application.Application, r store.Release) bool {
	return w.store.ReleaseOf(app, r.Name) == r && len(app.SourcesOf(r.Name)) > 0
}

// countFleet registers a series for each state and reason, so that one that is at 0 is not absent.
// None has a label for the Application: `list` names them.
func (w *Watcher) countFleet() {
	gauge := func(name, help, label, value string, count func(*tracked) int) {
		options := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{label: value}}
		w.metrics.with.NewGaugeFunc(options, func() (sum float64) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			for _, app := range w.apps {
				if app.ours {
					sum += float64(count(app))
				}
			}
			return sum
		})
	}
	releases := func(match func(standing) bool) func(*tracked) int {
		return func(app *tracked) int {
			return len(slices.DeleteFunc(slices.Clone(app.standings), func(s standing) bool { return !match(s) }))
		}
	}
	for _, state := range revision.States {
		gauge("releases", "Releases, by state.", "state", string(state), releases(func(s standing) bool { return s.state == state }))
	}
	for _, reason := range need.All {
		gauge("waiting_releases", "Releases that wait for a person, by reason.", "reason", string(reason), releases(func(s standing) bool { return s.needs == reason }))
	}
	for _, refusal := range protocol.Refusals {
		gauge("refusals", "Applications for which generate gives no manifests, by reason.", "reason", refusal.Reason, func(app *tracked) int {
			if app.refusal == refusal {
				return 1
			}
			return 0
		})
	}
}
