//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// fault breaks the installation in a way that one of doctor's checks must find.
type fault struct {
	check, name   string
	cause, repair func() error // repair undoes what installing again does not
}

var faults = []fault{
	{check: "sidecar", name: "missing", cause: patchSidecar(`"$patch": "delete"`)},
	{check: "token", name: "not mounted", cause: patchSidecar(
		`"volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "$patch": "delete"}]`)},
	{check: "rbac", name: "no binding", cause: func() error {
		return shared.api.RbacV1().RoleBindings(argoNamespace).Delete(context.Background(), pluginName, metav1.DeleteOptions{})
	}},
	{
		check: "store", name: "no namespace",
		cause:  patchSidecar(`"env": [{"name": "HELM_LIFECYCLE_STORE_NAMESPACE", "value": "mistyped"}]`),
		repair: patchSidecar(`"env": [{"name": "HELM_LIFECYCLE_STORE_NAMESPACE", "$patch": "delete"}]`),
	},
	{check: "image", name: "not set", cause: patchSidecar(`"env": [{"name": "HELM_LIFECYCLE_IMAGE", "$patch": "delete"}]`)},
	{check: "sync-timeout", name: "none", cause: setParameter("controller.sync.timeout.seconds", "0")},
	{check: "delete-hooks", name: "batching", cause: setParameter("controller.cluster.cache.batch.events.processing", "true")},
	{
		check: "watch", name: "wrong database",
		cause:  func() error { return shared.restartWatch("--redisdb", "7") },
		repair: func() error { return shared.restartWatch() },
	},
}

func patchSidecar(fields string) func() error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"containers": [{"name": %q, %s}]}}}}`, pluginName, fields)
	return func() error {
		_, err := shared.api.AppsV1().Deployments(argoNamespace).Patch(
			context.Background(), "argocd-repo-server", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		return err
	}
}

func setParameter(key, value string) func() error {
	return func() error {
		_, err := shared.api.CoreV1().ConfigMaps(argoNamespace).Patch(context.Background(), "argocd-cmd-params-cm",
			types.MergePatchType, fmt.Appendf(nil, `{"data": {%q: %q}}`, key, value), metav1.PatchOptions{})
		return err
	}
}

func TestDoctor(t *testing.T) {
	releaseOf(t, "named").installed(nil) // so that watch has a cache key to find
	for _, f := range faults {
		t.Run(f.check+" "+f.name, func(t *testing.T) {
			eventually(t, func() error { return doctorPasses(f.check) })
			t.Cleanup(func() {
				must(t, shared.install())
				if f.repair != nil {
					must(t, f.repair())
				}
			})
			must(t, f.cause())
			eventually(t, func() error { return doctorFails(f.check) })
		})
	}
}

// doctorPasses requires a clean bill that includes the named check.
func doctorPasses(check string) error {
	out, err := shared.product("doctor")
	if err != nil || !regexp.MustCompile(`(?m)^ok +`+check+`: `).MatchString(out) {
		return errors.Join(fmt.Errorf("doctor does not pass a sound installation:\n%s", out), err)
	}
	return nil
}

// doctorFails requires a failure of the named check, followed by its fix.
func doctorFails(check string) error {
	out, err := shared.product("doctor")
	if err == nil || !regexp.MustCompile(`(?m)^FAIL `+check+`: .+\n\s+\S`).MatchString(out) {
		return errors.Join(fmt.Errorf("doctor does not fail the check %s with a fix:\n%s", check, out), err)
	}
	return nil
}
