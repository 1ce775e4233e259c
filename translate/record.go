package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// managedBy marks everything that the plugin adds to a release.
const managedBy = "app.kubernetes.io/managed-by"

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func ownMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{managedBy: "helm-lifecycle"}}
}

// addRecord adds the record as a plain resource, which makes even a change to hooks alone a diff.
func (p *Plan) addRecord() error {
	_, last := p.resourceWaves()
	// With pruning off, an old record must not keep the Application out of sync.
	form := marker{annotations: map[string]string{argoCompare: "IgnoreExtraneous"}}
	p.addMarker(&Item{Name: p.Options.Record, Stage: Resources, Wave: last, Notes: []string{"names the revision"}}, form)
	return nil
}

// marker is what an empty ConfigMap of the plugin's has besides its name.
type marker struct {
	resourceVersion string
	annotations     map[string]string
}

// addMarker writes the text itself, since every request makes up to four of these and YAML libraries are slow.
func (p *Plan) addMarker(item *Item, form marker) {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %q\n  namespace: %q\n", item.Name, p.Options.Namespace)
	if form.resourceVersion != "" {
		fmt.Fprintf(&text, "  resourceVersion: %q\n", form.resourceVersion)
	}
	fmt.Fprintf(&text, "  labels:\n    %s: helm-lifecycle\n", managedBy)
	if form.annotations != nil {
		text.WriteString("  annotations:\n")
	}
	for _, key := range slices.Sorted(maps.Keys(form.annotations)) {
		fmt.Fprintf(&text, "    %s: %q\n", key, form.annotations[key])
	}
	item.Role, item.Object = Added, manifest.Object{
		APIVersion: "v1", Kind: "ConfigMap", Name: item.Name, Namespace: p.Options.Namespace, Annotations: form.annotations, Text: text.String(),
	}
	p.Items = append(p.Items, item)
}

// Block makes the plan impossible to sync. It adds objects of a kind that no
// cluster has, named for the reason: as the first hook, and in the lowest wave
// for a sync that skips hooks.
func (p *Plan) Block(reason string) error {
	for _, phase := range []Phase{PreSyncPhase, SyncPhase} {
		low, _, _ := p.waves(phase)
		item := &Item{Name: reason, Role: Added, Stage: Resources, Wave: low - 1}
		if phase == PreSyncPhase {
			item.Name, item.Stage, item.Phases, item.Cleanup = reason+"-hook", Pre, []Phase{phase}, Cleanup{BeforeCreation: true}
		}
		var err error
		if item.Object, err = manifest.FromTyped(metav1.PartialObjectMetadata{
			TypeMeta: typeMeta("helm-lifecycle.invalid/v1", PreviewKind), ObjectMeta: ownMeta(p.Options.Namespace, item.Name),
		}); err != nil {
			return err
		}
		p.Items = append(p.Items, item)
	}
	return nil
}

// PreviewKind is the kind of the objects that Block adds.
const PreviewKind = protocol.PreviewKind
