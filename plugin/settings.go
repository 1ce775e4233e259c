package plugin

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"

	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/offline"
	"argocd-helm-lifecycle/plugin/store"
)

// Settings are the operator's, and hold for every Application.
type Settings struct {
	// Image and PodPatch configure the sequence Job.
	Image, PodPatch string
	Lookup          lookup.Policy
	// RenderTimeout and MemoryLimit bound one process.
	RenderTimeout time.Duration
	MemoryLimit   int64
}

func (s Settings) sequencePod() offline.SequencePod {
	return offline.SequencePod{Image: s.Image, Patch: s.PodPatch}
}

// The defaults end a render before Argo CD's 60 seconds do, and at half the sidecar's memory.
const (
	defaultRenderTimeout = 50 * time.Second
	defaultMemoryLimit   = 1 << 30
	minMemoryLimit       = 64 << 20
)

// ReadSettings reads the HELM_LIFECYCLE_* variables, and reports all faults together.
func ReadSettings(getenv func(string) string) (Settings, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	list := func(name string) []string {
		return strings.FieldsFunc(get(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	s := Settings{
		Image: get("HELM_LIFECYCLE_IMAGE"), PodPatch: getenv("HELM_LIFECYCLE_SEQUENCE_POD_PATCH"),
		RenderTimeout: defaultRenderTimeout, MemoryLimit: defaultMemoryLimit,
		Lookup: lookup.Policy{
			Namespaces: list("HELM_LIFECYCLE_LOOKUP_NAMESPACES"), ClusterKinds: list("HELM_LIFECYCLE_LOOKUP_CLUSTER_KINDS"),
			Kubeconfig: get("HELM_LIFECYCLE_LOOKUP_KUBECONFIG"), Store: store.Namespace(getenv),
		},
	}
	var faults []error
	for _, pattern := range s.Lookup.Namespaces {
		if _, err := path.Match(pattern, ""); err != nil {
			faults = append(faults, fmt.Errorf("HELM_LIFECYCLE_LOOKUP_NAMESPACES: %q is not a name or a pattern such as team-*", pattern))
		}
	}
	if text := get("HELM_LIFECYCLE_RENDER_TIMEOUT"); text != "" {
		s.RenderTimeout, _ = time.ParseDuration(text) // text that does not parse gives 0
		if s.RenderTimeout <= 0 {
			faults = append(faults, fmt.Errorf("HELM_LIFECYCLE_RENDER_TIMEOUT: %q is not a duration such as 50s", text))
		}
	}
	if text := get("HELM_LIFECYCLE_MEMORY_LIMIT"); text != "" {
		quantity, _ := resource.ParseQuantity(text)
		s.MemoryLimit = quantity.Value()
		if s.MemoryLimit < minMemoryLimit {
			faults = append(faults, fmt.Errorf("HELM_LIFECYCLE_MEMORY_LIMIT: %q is not a size of 64Mi or more, such as 1Gi", text))
		}
	}
	return s, errors.Join(faults...)
}
