package translate_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// part is one object of a generated chart. It is a hook if it has events.
type part struct {
	kind, name      string
	events, policy  string
	weight, version int
	keep, ttl       bool
}

var apiVersions = map[string]string{
	"Job": "batch/v1", "Deployment": "apps/v1", "Widget": "example.com/v1",
	"Role": "rbac.authorization.k8s.io/v1", "PriorityClass": "scheduling.k8s.io/v1",
}

func (p part) id() string { return p.kind + "/" + p.name }

func (p part) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations:\n", cmp.Or(apiVersions[p.kind], "v1"), p.kind, p.name)
	was := "resource"
	if p.events != "" {
		was = "hook"
		fmt.Fprintf(&text, "    helm.sh/hook: %s\n    helm.sh/hook-weight: \"%d\"\n", p.events, p.weight)
	}
	if p.events != "" && p.policy != "" {
		fmt.Fprintf(&text, "    helm.sh/hook-delete-policy: %s\n", p.policy)
	}
	if p.keep {
		text.WriteString("    helm.sh/resource-policy: keep\n")
	}
	fmt.Fprintf(&text, "    id: %s\n    was: %s\n    version: v%d\n", p.id(), was, p.version)
	switch {
	case p.name == "web":
		text.WriteString("spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: a}}]}}}\n")
	case p.ttl && p.kind == "Job":
		text.WriteString("spec: {ttlSecondsAfterFinished: 600}\n")
	}
	return text.String()
}

type generator struct {
	*rand.Rand
	versions int
}

func (g *generator) pick(words ...string) string { return words[g.IntN(len(words))] }

// part returns a hook or, now and then, a resource.
func (g *generator) part(kind, name string) part {
	g.versions++
	p := part{kind: kind, name: name, version: g.versions, weight: g.IntN(4) - 1}
	if g.IntN(4) == 0 {
		p.keep, p.ttl = !isRun(p.id()) && g.IntN(3) == 0, g.IntN(2) == 0
		return p
	}
	var events []string
	for range 1 + g.IntN(4) {
		events = append(events, g.pick("pre-", "post-")+g.pick("install", "install", "upgrade", "upgrade", "delete"))
	}
	slices.Sort(events)
	p.events = strings.Join(slices.Compact(events), ",")
	p.policy = g.pick("", "", "hook-succeeded", "hook-failed", "before-hook-creation", "before-hook-creation,hook-succeeded")
	return p
}

// grow adds up to n objects. A hook may get the name of a resource that is no Job or Pod.
func (g *generator) grow(parts []part, n int) []part {
	for range n {
		kind := g.pick("Job", "Job", "Job", "Pod", "ConfigMap", "ConfigMap", "Role", "PriorityClass", "PersistentVolumeClaim", "Deployment", "Widget")
		added := g.part(kind, g.pick("a", "b", "c"))
		clashes := func(p part) bool {
			twins := (p.events == "") != (added.events == "") && !isRun(p.id())
			return p.id() == added.id() && !twins
		}
		if !slices.ContainsFunc(parts, clashes) {
			parts = append(parts, added)
		}
	}
	return parts
}

func (g *generator) firstChart() []part {
	return g.grow([]part{{kind: "Deployment", name: "web"}}, 2+g.IntN(10))
}

// nextChart changes all content, drops some objects, and makes hooks of resources and resources of hooks.
func (g *generator) nextChart(parts []part) (next []part) {
	for _, p := range parts {
		g.versions++
		p.version = g.versions
		alone := !slices.ContainsFunc(parts, func(other part) bool { return other.id() == p.id() && other.events != p.events })
		switch fate := g.IntN(6); {
		case p.name == "web" || fate > 1:
			next = append(next, p)
		case fate == 1 && alone:
			next = append(next, g.part(p.kind, p.name))
		}
	}
	return g.grow(next, g.IntN(3))
}
