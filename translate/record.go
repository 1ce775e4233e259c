package translate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/manifest"
)

// managedBy marks everything that the plugin adds to a release.
const managedBy = "app.kubernetes.io/managed-by"

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func ownMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{managedBy: "helm-lifecycle"}}
}

// addRecord adds the record as a plain resource, which makes even a change to
// hooks alone a diff. If anything comes before it, the attempt goes first of all.
func (p *Plan) addRecord() error {
	_, last := p.resourceWaves()
	record := &Item{Name: p.Options.Record, Role: Added, Stage: Resources, Wave: last, Notes: []string{"names the revision"}}
	// With pruning off, an old record must not keep the Application out of sync.
	if err := p.addConfigMap(record, map[string]string{argoCompare: "IgnoreExtraneous"}); err != nil {
		return err
	}
	first := p.positions(func(*Item) bool { return true })[0]
	if first == (Position{SyncPhase, last}) {
		return nil
	}
	return p.addConfigMap(&Item{
		Name: p.Options.Attempt, Role: Added, Stage: Pre, Phases: []Phase{first.Phase}, Wave: first.Wave,
		Cleanup: Cleanup{OnSuccess: true, OnFailure: true}, Notes: []string{"shows which revision a failed sync tried"},
	}, nil)
}

func (p *Plan) addConfigMap(item *Item, annotations map[string]string) (err error) {
	meta := ownMeta(p.Options.Namespace, item.Name)
	meta.Annotations = annotations
	item.Object, err = manifest.FromTyped(corev1.ConfigMap{TypeMeta: typeMeta("v1", "ConfigMap"), ObjectMeta: meta})
	p.Items = append(p.Items, item)
	return err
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
const PreviewKind = "PreviewOnly"
