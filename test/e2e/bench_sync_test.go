//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"
)

// beyondNative are the charts of the corpus that native Argo CD cannot install with its default options.
var beyondNative = []string{
	"airflow",               // its pods wait for a post-install Job
	"kube-prometheus-stack", // its CRDs are too large for client-side apply
	"longhorn",              // its pre-upgrade Job needs the resources
}

// syncValues do without a load balancer or a cloud's storage.
var syncValues = map[string]string{
	"ingress-nginx": "controller: {service: {type: ClusterIP}}",
	"velero":        "{backupsEnabled: false, snapshotsEnabled: false}",
}

// BenchmarkSync times first installs, from the request to the end of the operation.
func BenchmarkSync(b *testing.B) {
	all := ratios{}
	for _, name := range corpus(b) {
		if slices.Contains(beyondNative, name) {
			continue
		}
		once(b, name, func(b *testing.B) {
			var native, plugin []float64
			for range 3 {
				native, plugin = append(native, timeInstall(b, name, true)), append(plugin, timeInstall(b, name, false))
			}
			b.ReportMetric(quantile(native, 0.5), "native-s")
			b.ReportMetric(quantile(plugin, 0.5), "plugin-s")
			all.report(b, "plugin/native", quantile(plugin, 0.5)/quantile(native, 0.5))
		})
	}
	all.reportMeans(b)
}

func timeInstall(b *testing.B, name string, native bool) float64 {
	app := corpusRelease(b, name).application(parameters{"values": syncValues[name]})
	if native {
		app.spec.Source = app.nativeSource()
		app.spec.Source.Helm.Values = syncValues[name]
	}
	app.save()
	must(b, app.refresh("normal"))
	time.Sleep(5 * time.Second) // for the controller to finish with the last round
	start := time.Now()
	outcome := app.startSync()
	for live, err := app.get(); err == nil && live.Operation != nil; live, err = app.get() {
		if time.Sleep(20 * time.Millisecond); time.Since(start) > patience {
			must(b, errors.New("the sync does not end"))
		}
	}
	seconds := time.Since(start).Seconds()
	must(b, outcome())
	must(b, app.uninstall())
	return seconds
}
