package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// This file connects the model to the plugin. The decision, the lookups, the
// refusals and the translation are the real ones. The store is in memory, and the chart is Go.

// modelChart says which parts a chart has, besides a Deployment.
type modelChart struct {
	// key is a random Secret of a pre-install hook, password a Secret that lookup
	// keeps, and kept one that is rendered only while lookup finds none.
	key, password, kept bool
	// setup and admin are Jobs of the install alone. migrate is of upgrades, and smoke ends both.
	setup, admin, migrate, smoke bool
	// late is a resource in a later wave.
	late bool
}

// render takes each generated value from random.
func (c modelChart) render(tag int, random func() string, find func(name string) string) (objects []manifest.Object) {
	add := func(present bool, apiVersion, kind, name, value string, annotations map[string]string) {
		if !present {
			return
		}
		// The text has no more than is read from it, since parsing YAML would take most of the model's time.
		o := manifest.Object{APIVersion: apiVersion, Kind: kind, Name: name, Annotations: annotations}
		if value != "" {
			o.Text = valuePrefix + value + "}\n"
		}
		objects = append(objects, o)
	}
	on := func(events string) map[string]string { return map[string]string{"helm.sh/hook": events} }
	add(c.key, "v1", "Secret", "key", random(), on("pre-install"))
	if c.password {
		add(true, "v1", "Secret", "password", cmp.Or(find("password"), random()), nil)
	}
	add(c.kept && find("kept") == "", "v1", "Secret", "kept", random(), map[string]string{"helm.sh/resource-policy": "keep"})
	add(c.late, "v1", "Service", "late", fmt.Sprint(tag), map[string]string{"argocd.argoproj.io/sync-wave": "1"})
	add(true, "apps/v1", "Deployment", "web", fmt.Sprint(tag), nil)
	add(c.setup, "batch/v1", "Job", "setup", "", on("pre-install"))
	add(c.migrate, "batch/v1", "Job", "migrate", "", on("pre-upgrade"))
	add(c.admin, "batch/v1", "Job", "admin", "", on("post-install"))
	add(c.smoke, "batch/v1", "Job", "smoke", "", on("post-install,post-upgrade"))
	return objects
}

// valuePrefix describes the key, which is the one object that the plugin edits and parses again.
const valuePrefix = "apiVersion: v1\nkind: Secret\nmetadata: {name: key, annotations: {helm.sh/hook: pre-install}}\ndata: {v: "

// valueOf reads what render has put in an object.
func valueOf(o manifest.Object) string {
	if rest, asRendered := strings.CutPrefix(o.Text, valuePrefix); asRendered || o.Text == "" {
		return strings.TrimSuffix(rest, "}\n")
	}
	fields, _ := o.Decode()
	return fmt.Sprint(manifest.Child(fields, "data")["v"])
}

// modelSource is the chart at one commit.
type modelSource struct {
	plugin *modelPlugin
	commit commit
}

func (s modelSource) digest(*store.State) (string, error) {
	return fmt.Sprintf("%x%x", s.commit.tag, s.commit.fault), nil
}
func (modelSource) noteReads(*store.State, string, helm.Reads) error { return nil }
func (s modelSource) renderer() (renderer, error)                    { return s, nil }
func (modelSource) Label() string                                    { return "model" }

func (s modelSource) Run(release chart.Release) (result chart.Result, err error) {
	result.Objects = s.plugin.chart.render(s.commit.tag, s.plugin.random, func(name string) string {
		found, lookupErr := release.Lookup(chart.Query{APIVersion: "v1", Kind: "Secret", Namespace: home, Name: name})
		err = cmp.Or(err, lookupErr)
		if len(found) == 0 {
			return ""
		}
		return fmt.Sprint(manifest.Child(found[0], "data")["v"])
	})
	return result, err
}

// modelStore holds one release. A renamed Application finds it there, as takeOver would move it.
type modelStore struct {
	state   *store.State
	entries map[revision.Record]*store.Entry
}

type modelPlugin struct {
	modelStore
	chart  modelChart
	values int
	// encodes sends each state through its stored form, which is slow.
	encodes bool
	// noLatch takes the latch out of every plan.
	noLatch bool
	verdict string
}

func (p *modelPlugin) random() string {
	p.values++
	return fmt.Sprint("v", p.values)
}

func (p *modelPlugin) Update(_ context.Context, _ store.Release, create bool, change func(*store.State)) (*store.State, error) {
	state := store.State{Ledger: revision.NewLedger(p.random())}
	if p.state != nil {
		state = *p.state
	}
	change(&state)
	if p.encodes {
		data, err := json.Marshal(state)
		state = store.State{}
		if err := cmp.Or(err, json.Unmarshal(data, &state)); err != nil {
			return nil, err
		}
	}
	if create || p.state != nil {
		p.state = &state
	}
	return &state, nil
}

func (p *modelPlugin) Entry(_ context.Context, _ store.Release, r revision.Record) (*store.Entry, error) {
	return p.entries[r], nil
}

func (p *modelPlugin) Add(_ context.Context, _ store.Release, entry *store.Entry) (*store.Entry, error) {
	if p.entries == nil {
		p.entries = map[revision.Record]*store.Entry{}
	}
	p.entries[entry.Record] = entry
	return entry, nil
}

func (p *modelPlugin) generate(report argo.Report, c commit, given parameters) ([]task, error) {
	r := &request.Request{App: releaseName, Destination: home, Commit: c.hash(), Parameters: request.Defaults()}
	r.ReleaseName, r.Namespace, r.Rerun, r.Reinstall, r.Sequence = releaseName, home, given.rerun, given.reinstall, false
	rel := &release{
		request: r, id: store.Release{Name: releaseName}, status: revision.StatusOf(report),
		store: p, source: modelSource{p, c}, live: lookup.NewLive(nil, argo.Destination{Name: "remote"}, lookup.Policy{}),
		readStatus: func(context.Context) (revision.Status, error) { return revision.StatusOf(report), nil },
		takeOver:   func(context.Context) error { return nil },
	}
	plan, err := rel.plan(context.Background())
	if err != nil {
		return nil, err
	}
	var tasks []task
	for _, item := range plan.Items {
		isLatch := strings.HasPrefix(item.Name, "helm-lifecycle-latch.")
		takenOut := isLatch && p.noLatch
		if position, synced := item.Position(); synced && !takenOut {
			tasks = append(tasks, taskOf(item, position))
		}
	}
	return tasks, nil
}

func taskOf(item *translate.Item, at translate.Position) task {
	t := task{
		object: object{
			key:  manifest.Key{Group: manifest.Group(item.Object.APIVersion), Kind: item.Object.Kind, Namespace: home, Name: item.Name},
			hook: item.Phases != nil, permanent: item.Permanent, stays: item.Stays || item.Permanent, wave: at.Wave,
		},
		phase:          slices.Index(phases, string(at.Phase)),
		beforeCreation: item.Cleanup.BeforeCreation, onSuccess: item.Cleanup.OnSuccess, onFailure: item.Cleanup.OnFailure,
		conflicts: strings.Contains(item.Object.Text, "resourceVersion"),
	}
	if item.Role != translate.Added {
		t.value = valueOf(item.Object)
	}
	return t
}

// observe is watch's fold. It reports whether the verdict has changed.
func (p *modelPlugin) observe(report argo.Report) bool {
	if p.state == nil {
		return false
	}
	state, _ := p.Update(context.Background(), store.Release{}, false, func(state *store.State) {
		state.Ledger = state.Ledger.Observe(revision.StatusOf(report))
	})
	before := p.verdict
	p.verdict = state.Ledger.Verdict()
	return before != p.verdict
}

// adopt copies the chart's objects that are in the namespace.
func (p *modelPlugin) adopt(report argo.Report, live map[manifest.Key]object) {
	entry := &store.Entry{}
	var hooks []manifest.Key
	for _, o := range p.chart.render(0, func() string { return "VALUE" }, func(string) string { return "" }) {
		if running, exists := live[o.Key(home)]; exists && o.Kind != "Job" {
			o.Text = strings.Replace(o.Text, "VALUE", running.value, 1)
			entry.Objects = append(entry.Objects, o)
			if running.hook {
				hooks = append(hooks, running.key)
			}
		}
	}
	status := revision.StatusOf(report)
	_, _ = p.Update(context.Background(), store.Release{}, true, func(state *store.State) {
		state.Ledger, entry.Record = state.Ledger.Observe(status).Adopt(status.Syncs, p.random(), hooks)
	})
	_, _ = p.Add(context.Background(), store.Release{}, entry)
}

// backUp returns a function that puts the store back as it is now.
func (p *modelPlugin) backUp() (restore func()) {
	saved := modelStore{p.state, maps.Clone(p.entries)}
	return func() { p.modelStore = modelStore{saved.state, maps.Clone(saved.entries)} }
}

func (p *modelPlugin) loseStore() { p.modelStore = modelStore{} }

func (p *modelPlugin) String() string {
	if p.state == nil {
		return "no state"
	}
	l := p.state.Ledger
	return fmt.Sprintf("%v latch %v applied %d", l.Standing, l.Latch, l.Applied.Number)
}
