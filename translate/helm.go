package translate

import (
	"cmp"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
)

// EventMatters reports whether an install and an upgrade run different hooks.
func EventMatters(objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		h, _ := hook.Parse(o)
		return h.On("pre-install") != h.On("pre-upgrade") || h.On("post-install") != h.On("post-upgrade")
	})
}

// takesPart reports whether Helm would create the hook in a stage of an event.
func (i *Item) takesPart(stage Stage, event string) bool {
	if stage == Pre || stage == Post {
		return event != Delete && i.hook.On(string(stage)+"-"+event)
	}
	return i.hook.On(string(stage))
}

// everTakesPart is takesPart for any event of a sync.
func (i *Item) everTakesPart(stage Stage) bool {
	return i.takesPart(stage, install) || i.takesPart(stage, upgrade) || i.takesPart(stage, rollback)
}

// classify sorts objects into resources, Argo CD's hooks and Helm's.
func (p *Plan) classify(objects []manifest.Object) {
	for _, o := range objects {
		item := &Item{Object: o, Name: o.Name, Role: Resource, Stage: Resources, Wave: argoWaveOf(o)}
		h, isHook := hook.Parse(o)
		phases := argoPhasesOf(o)
		switch {
		case isHook && slices.Equal(phases, []Phase{skip}):
			p.skip(o, "it is marked Skip for Argo CD")
		case isHook && h.Dropped():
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
		return cmp.Or(cmp.Compare(a.hook.Weight, b.hook.Weight), strings.Compare(a.Name, b.Name))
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
		runsTests := p.Options.Tests && event != Delete
		if stage == Test && !runsTests {
			continue
		}
		for _, h := range p.hooks {
			if h.takesPart(stage, event) && !p.doneAlready(h, stage) {
				item := *h
				item.Stage, selected[h] = stage, true
				p.Items = append(p.Items, &item)
			}
		}
	}
	for _, h := range p.hooks {
		switch {
		case selected[h]:
		case h.takesPart(Pre, event):
			p.skip(h.Object, "an earlier sync of this install has run it")
		default:
			p.skip(h.Object, "it is for "+strings.Join(h.hook.Events, ", "))
		}
	}
	return nil
}

// doneAlready reports whether an install that resumes is past the hook. What
// the earlier sync deleted at its end is made again, since a post hook may need it.
func (p *Plan) doneAlready(h *Item, stage Stage) bool {
	temporary := !h.Runs() && h.hook.Has(hook.Succeeded)
	return p.Options.Resumes && stage == Pre && !temporary
}
