package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"argocd-helm-lifecycle/internal/kube"
)

// TestStoreSize deploys twenty revisions of a large chart that differ in one value, and trims none.
func TestStoreSize(t *testing.T) {
	corpus := os.Getenv("CHART_CORPUS")
	if corpus == "" || os.Getenv("STORE_SIZE") == "" {
		t.Skip("set STORE_SIZE, and CHART_CORPUS to a folder with kube-prometheus-stack")
	}
	for name, values := range map[string]string{
		"one object":   "prometheus: {prometheusSpec: {retention: %dd}}",
		"every object": "commonLabels: {build: b%d}",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			must(t, os.RemoveAll(s.request.Tree.Dir))
			must(t, os.CopyFS(s.request.Tree.Dir, os.DirFS(filepath.Join(corpus, "kube-prometheus-stack"))))
			for n := 1; n <= 20; n++ {
				s.request.Values = fmt.Sprintf(values, n)
				s.deploy()
			}
			var list corev1.SecretList
			must(t, s.Client.List(t.Context(), kube.Ref{Resource: kube.Secrets, Namespace: "helm-lifecycle"}, "", &list))
			size := 0
			for _, secret := range list.Items {
				size += len(secret.Data["data"])
			}
			equal(t, len(s.Paths(storePath+"secrets/entry-")), 20)
			t.Logf("%d KiB in %d Secrets", size>>10, len(list.Items))
			equal(t, size < 1536<<10, true)
		})
	}
}
