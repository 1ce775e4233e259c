//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"
)

// longestSync ends the wait for a chart that deadlocks.
const longestSync = 40 * time.Second

// syncValues do without a load balancer or a cloud's storage.
var syncValues = map[string]string{
	"ingress-nginx": "controller: {service: {type: ClusterIP}}",
	"velero":        "{backupsEnabled: false, snapshotsEnabled: false}",
}

// BenchmarkSync times first installs, from the request to the end of the operation.
// It leaves out a chart that native Argo CD cannot install, and prints why.
func BenchmarkSync(b *testing.B) {
	all := table{columns: []string{"native sync, s", "plugin sync"}}
	for _, name := range corpus(b) {
		once(b, name, func(b *testing.B) {
			values := cmp.Or(corpusValues(b, name), syncValues[name])
			var native, plugin []float64
			for range rounds(b, 1) {
				app := corpusRelease(b, name).application(nil)
				app.spec.Source = app.nativeSource()
				app.spec.Source.Helm.Values = values
				seconds, err := timeInstall(app)
				if err != nil {
					fmt.Printf("%s is left out, as native Argo CD does not install it: %.300s\n", name, err)
					b.SkipNow()
				}
				native = append(native, seconds)

				seconds, err = timeInstall(corpusRelease(b, name).application(parameters{"values": values}))
				must(b, err)
				plugin = append(plugin, seconds)
			}
			all.add(b, name, quantile(native, 0.5), quantile(plugin, 0.5)/quantile(native, 0.5))
		})
	}
	all.print()
}

// timeInstall removes the release again, so that the next one finds no cluster-wide object in its way.
func timeInstall(app *application) (seconds float64, _ error) {
	app.save()
	defer app.removeWithoutHooks()
	if err := app.refresh("normal"); err != nil {
		return 0, err
	}
	time.Sleep(time.Second) // for the controller to finish with the last round
	start := time.Now()
	outcome := app.startSync()
	for time.Since(start) < longestSync {
		live, err := app.get()
		must(app.t, err)
		if live.Operation == nil {
			seconds = time.Since(start).Seconds()
			return seconds, outcome()
		}
		time.Sleep(20 * time.Millisecond)
	}
	app.patch(`{"status": {"operationState": {"phase": "Terminating"}}}`)
	return 0, errors.New("the sync does not end")
}

// removeWithoutHooks deletes the Application with its resources. Its delete hooks would only add to the wait.
func (a *application) removeWithoutHooks() {
	a.deleteWith([]string{"resources-finalizer.argocd.argoproj.io/background"})
}
