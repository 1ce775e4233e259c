package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
)

const (
	helmHook   = manifest.HookPrefix
	helmWeight = manifest.HookPrefix + "-weight"
	helmPolicy = manifest.HookPrefix + "-delete-policy"
	helmKeep   = "helm.sh/resource-policy"
)

var helmEvents = []string{
	"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete", "test",
}

// hook is Helm's reading of an object's annotations.
type hook struct {
	events, policies []string
	weight           int
}

// parseHook mirrors manifestFile.sort of Helm 3.22.
func parseHook(o manifest.Object) (h hook, isHook bool) {
	events, isHook := o.Annotations[helmHook]
	if !isHook || o.FromCRDs {
		return h, false
	}
	h.events = split(strings.ToLower(events))
	if i := slices.Index(h.events, "test-success"); i >= 0 {
		h.events[i] = "test"
	}
	if weight, err := strconv.Atoi(o.Annotations[helmWeight]); err == nil {
		h.weight = weight
	}
	h.policies = []string{"before-hook-creation"}
	if policies, found := o.Annotations[helmPolicy]; found {
		h.policies = split(strings.ToLower(policies))
	}
	return h, true
}

// Events returns the Helm events of an object. It is empty for a plain resource.
func Events(o manifest.Object) []string {
	h, _ := parseHook(o)
	return h.events
}

// IsResource reports whether an object is no hook, of Helm's or of Argo CD's.
func IsResource(o manifest.Object) bool { return Events(o) == nil && argoPhasesOf(o) == nil }

// Outlasts reports whether an object that a sync has applied is still there afterwards.
func Outlasts(o manifest.Object) bool {
	if h, isHook := parseHook(o); isHook {
		return !h.has("hook-succeeded")
	}
	return !slices.Contains(split(o.Annotations[argoPolicy]), "HookSucceeded")
}

// Kept reports whether an object has Helm's resource policy keep.
func Kept(o manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotations[helmKeep]), "keep")
}

// EventMatters reports whether an install and an upgrade run different hooks.
func EventMatters(objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		h, _ := parseHook(o)
		return h.in(Pre, "install") != h.in(Pre, "upgrade") || h.in(Post, "install") != h.in(Post, "upgrade")
	})
}

func (h hook) has(policy string) bool { return slices.Contains(h.policies, policy) }

func (h hook) in(stage Stage, event string) bool {
	if stage == Pre || stage == Post {
		return event != Delete && slices.Contains(h.events, string(stage)+"-"+event)
	}
	return slices.Contains(h.events, string(stage))
}

// everIn is in for any event.
func (h hook) everIn(stage Stage) bool {
	return h.in(stage, "install") || h.in(stage, "upgrade") || h.in(stage, "rollback")
}

func split(list string) []string {
	words := strings.Split(list, ",")
	for i, word := range words {
		words[i] = strings.TrimSpace(word)
	}
	return words
}

// classify sorts objects into resources, Argo CD's hooks and Helm's.
func (p *Plan) classify(objects []manifest.Object) {
	for _, o := range objects {
		item := &Item{Object: o, Name: o.Name, Role: Resource, Stage: Resources, Wave: argoWaveOf(o)}
		h, isHook := parseHook(o)
		phases := argoPhasesOf(o)
		switch {
		case isHook && slices.Equal(phases, []Phase{skip}):
			p.skip(o, "it is marked Skip for Argo CD")
		case isHook && slices.ContainsFunc(h.events, func(e string) bool { return !slices.Contains(helmEvents, e) }):
			p.skip(o, "Helm drops a hook that names an unknown event")
		case isHook:
			item.Role, item.hook, item.Wave = HelmHook, h, 0
			p.hooks = append(p.hooks, item)
		case phases != nil:
			item.Role, item.Phases = ArgoHook, phases
			fallthrough
		default:
			p.Items = append(p.Items, item)
		}
	}
	// This mirrors hookByWeight, whose ties keep the order of kinds.
	slices.SortStableFunc(p.hooks, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.hook.weight, b.hook.weight), strings.Compare(a.Name, b.Name))
	})
}

func (p *Plan) skip(o manifest.Object, reason string) {
	p.Skipped = append(p.Skipped, Skipped{o, reason})
}

// selectHooks gives each hook an item in every stage that it takes part in.
func (p *Plan) selectHooks() error {
	event := p.Options.Event
	selected := map[*Item]bool{}
	for _, stage := range []Stage{Pre, Post, Test, PreDelete, PostDelete} {
		if stage == Test && (!p.Options.Tests || event == Delete) {
			continue
		}
		for _, h := range p.hooks {
			if h.hook.in(stage, event) {
				item := *h
				item.Stage, selected[h] = stage, true
				p.Items = append(p.Items, &item)
			}
		}
	}
	for _, h := range p.hooks {
		if !selected[h] {
			p.skip(h.Object, "it is for "+strings.Join(h.hook.events, ", "))
		}
	}
	return nil
}
