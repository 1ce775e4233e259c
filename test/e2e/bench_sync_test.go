//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"
)

// syncValues do without a load balancer or a cloud's storage.
var syncValues = map[string]string{
	"ingress-nginx": "controller: {service: {type: ClusterIP}}",
	"velero":        "{backupsEnabled: false, snapshotsEnabled: false}",
}

// BenchmarkSync times first installs, from the request to the end of the operation.
// It leaves out a chart that native Argo CD cannot install, and prints why.
func BenchmarkSync(b *testing.B) {
	all := ratios{}
	for _, name := range corpus(b) {
		once(b, name, func(b *testing.B) {
			values := cmp.Or(corpusValues(b, name), syncValues[name])
			var native, plugin []float64
			for range rounds(b, 3) {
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
			b.ReportMetric(quantile(native, 0.5), "native-s")
			b.ReportMetric(quantile(plugin, 0.5), "plugin-s")
			all.report(b, "plugin/native", quantile(plugin, 0.5)/quantile(native, 0.5))
		})
	}
	all.summarise(b)
}

// timeInstall removes the release again, so that the next one finds no cluster-wide object in its way.
func timeInstall(app *application) (seconds float64, _ error) {
	app.save()
	defer func() { must(app.t, app.uninstall()) }()
	if err := app.refresh("normal"); err != nil {
		return 0, err
	}
	time.Sleep(5 * time.Second) // for the controller to finish with the last round
	start := time.Now()
	outcome := app.startSync()
	for time.Since(start) < patience {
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
