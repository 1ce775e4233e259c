//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	fleetNamespace = "fleet" // Argo CD's controller does not look here
	fleetSize      = 5000
	fleetDatabase  = 9
)

// BenchmarkWatch follows Applications of fifty resources each, with ten keys each in Redis.
func BenchmarkWatch(b *testing.B) {
	cache := redis.NewClient(&redis.Options{Addr: shared.redisPort.address(), DB: fleetDatabase})
	defer cache.Close()
	makeFleet(b, cache)

	shipped, err := shared.installedEnvironment(shared.repoServerPod, watchName)
	must(b, err)
	listen := newPort()
	spec := shared.watchCommand(listen, "-n", fleetNamespace, "--catch-up-rate=500", "--redisdb", strconv.Itoa(fleetDatabase))
	spec.env = append([]string{"KUBECONFIG=" + shared.adminKubeconfig()}, shipped...)
	watch, err := shared.serve("fleet-watch", spec, watchMetric(listen, "evictions_total", fleetSize))
	must(b, err)
	defer watch.kill()
	time.Sleep(15 * time.Second) // for the first reading of the ledgers

	var latencies []float64
	for n := range rounds(b, 500) {
		latencies = append(latencies, timeEviction(b, cache, fmt.Sprint("app", n%fleetSize)))
		time.Sleep(50 * time.Millisecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(latencies, 0.5), "median-ms")
	b.ReportMetric(quantile(latencies, 0.99), "p99-ms")
	container, err := containerOf(shared.repoServerPod, watchName)
	must(b, err)
	b.ReportMetric(float64(container.Resources.Limits.Memory().Value()>>20), "limit-MiB")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", watch.cmd.Process.Pid))
	must(b, err)
	for field, unit := range map[string]string{"VmHWM": "peak-MiB", "VmRSS": "final-MiB"} {
		kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
		must(b, err)
		b.ReportMetric(kibibytes/1024, unit)
	}
}

func makeFleet(b *testing.B, cache *redis.Client) {
	must(b, shared.api.apply("", "{apiVersion: v1, kind: Namespace, metadata: {name: "+fleetNamespace+"}}"))
	var resources strings.Builder
	for n := range 50 {
		fmt.Fprintf(&resources, "{group: apps, version: v1, kind: Deployment, namespace: shop, name: resource%d, status: Synced},", n)
	}
	for n := range fleetSize {
		name := fmt.Sprint("app", n)
		must(b, shared.api.apply(fleetNamespace, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s},
 spec: {source: {plugin: {name: helm-lifecycle}}, destination: {namespace: shop}},
 status: {resources: [%[2]s], operationState: {phase: Running, syncResult: {resources: [%[2]s]}}}}`, name, &resources)))
		keys := []string{cacheKey(name, "shop"), "manifests"}
		for other := range 9 {
			keys = append(keys, fmt.Sprintf("app|resources-tree|%s|%d", name, other), "tree")
		}
		must(b, cache.MSet(b.Context(), keys).Err())
	}
}

// timeEviction starts its clock before the API server is told that the sync has finished.
func timeEviction(b *testing.B, cache *redis.Client, name string) float64 {
	key := cacheKey(name, "shop")
	must(b, cache.Set(b.Context(), key, "manifests", 0).Err())
	start := time.Now()
	_, err := shared.api.dynamic.Resource(applications).Namespace(fleetNamespace).Patch(b.Context(), name, types.MergePatchType,
		[]byte(`{"status": {"operationState": {"phase": "Succeeded"}}}`), metav1.PatchOptions{})
	must(b, err)
	for cache.Exists(b.Context(), key).Val() > 0 {
		time.Sleep(time.Millisecond)
		if time.Since(start) > patience {
			must(b, errors.New("the key is never evicted"))
		}
	}
	return time.Since(start).Seconds() * 1000
}
