//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// measureList times the command list on the fleet of BenchmarkWatch.
func measureList(b *testing.B) {
	list := command{
		path: shared.tools.product, args: []string{"list", "-n", fleetNamespace, "--store-namespace", fleetNamespace},
		env: []string{"KUBECONFIG=" + shared.adminKubeconfig()},
	}
	table, err := shared.run(list)
	must(b, err)
	wantEqual(b, "the fleet's rows", strings.Count(table, "\napp"), fleetSize)
	cost := measure(b, rounds(b, 3), list)[0]
	b.ReportMetric(cost.milliseconds, "list-ms")
	b.ReportMetric(cost.mebibytes, "list-MiB")
}
