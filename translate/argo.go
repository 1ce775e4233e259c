package translate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

const (
	argoHook    = hook.ArgoPhasesAnnotation
	argoPolicy  = hook.ArgoPolicyAnnotation
	argoWave    = "argocd.argoproj.io/sync-wave"
	argoSync    = "argocd.argoproj.io/sync-options"
	argoCompare = "argocd.argoproj.io/compare-options"

	skip Phase = "Skip"
)

func argoPhasesOf(o manifest.Object) (phases []Phase) {
	for _, word := range hook.ArgoPhases(o) {
		phases = append(phases, Phase(word))
	}
	return phases
}

// argoWaveOf mirrors syncwaves.Wave of Argo CD 3.4, once Helm's weight is gone.
func argoWaveOf(o manifest.Object) int {
	wave, err := strconv.Atoi(o.Annotations[argoWave])
	if err != nil {
		return 0
	}
	return wave
}

// Objects returns the plan as Argo CD is to receive it.
func (p *Plan) Objects() ([]manifest.Object, error) {
	objects := make([]manifest.Object, 0, len(p.Items))
	for _, item := range p.Items {
		if item.Shared {
			continue
		}
		o, annotations := item.Object, item.annotations()
		var err error
		if item.Role == HelmHook {
			if o, err = o.QuoteMetadata(); err != nil {
				return nil, err
			}
		}
		if item.Name != o.Name || item.dropTTL || item.Held {
			if o, err = o.Edit(item.rewrite); err != nil {
				return nil, err
			}
		}
		if o, err = o.WithAnnotations(annotations); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (i *Item) rewrite(fields manifest.Fields) error {
	metadata, spec := manifest.Child(fields, "metadata"), manifest.Fields{}
	if i.Runs() {
		spec = manifest.Child(fields, "spec")
	}
	metadata["name"] = i.Name
	if i.dropTTL {
		delete(spec, "ttlSecondsAfterFinished")
	}
	if i.Held {
		i.hold(spec)
	}
	return nil
}

func (i *Item) annotations() map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, i.Object.Annotations)
	// Argo CD would still act on Helm's.
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, manifest.HookPrefix) })
	wasHook := i.hook.Events != nil
	if wasHook {
		delete(annotations, argoHook)
		delete(annotations, argoPolicy)
		delete(annotations, argoWave)
	}
	if i.Role != ArgoHook && len(i.Phases) > 0 {
		for _, phase := range slices.Concat(i.Phases, i.alsoIn) {
			addOption(annotations, argoHook, string(phase))
		}
		annotations[argoPolicy] = i.Cleanup.String()
	}
	moved := i.Wave != argoWaveOf(i.Object)
	lostItsWave := wasHook && i.Wave != 0
	if moved || lostItsWave {
		annotations[argoWave] = strconv.Itoa(i.Wave)
	}
	if i.Permanent {
		addOption(annotations, argoSync, "Prune=false")
		addOption(annotations, argoCompare, "IgnoreExtraneous")
	}
	if i.Permanent || i.Stays {
		addOption(annotations, argoSync, "Delete=false")
	}
	if i.serverSide {
		addOption(annotations, argoSync, "ServerSideApply=true")
	}
	if i.Held {
		annotations[protocol.HeldAnnotation] = i.run.String()
	}
	return annotations
}

// addOption adds to a comma-separated annotation. An option that the chart set itself stands.
func addOption(annotations map[string]string, key, option string) {
	name, _, _ := strings.Cut(option, "=")
	switch given := strings.TrimSpace(annotations[key]); {
	case given == "":
		annotations[key] = option
	case !slices.ContainsFunc(hook.Split(given), func(o string) bool { return o == name || strings.HasPrefix(o, name+"=") }):
		annotations[key] = given + "," + option
	}
}

// String returns the value of Argo CD's annotation.
func (c Cleanup) String() string {
	var policies []string
	if c.BeforeCreation {
		policies = append(policies, "BeforeHookCreation")
	}
	if c.OnSuccess {
		policies = append(policies, "HookSucceeded")
	}
	if c.OnFailure {
		policies = append(policies, "HookFailed")
	}
	return strings.Join(policies, ",")
}
