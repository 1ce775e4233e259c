package plugin

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/manifest"
)

// This file has the model's world: what people and accidents do to it.

// commit is one state of the chart's values.
type commit struct {
	number, tag int
	fault       fault
}

func (c commit) hash() string { return fmt.Sprintf("%040x", c.number) }

// fault is what is wrong with a commit.
type fault int

const (
	sound fault = iota
	preHookFails
	postHookFails
	rejected
)

type parameters struct{ rerun, reinstall string }

// event is a change to the Application that watch has yet to take.
type event struct {
	report argo.Report
	evicts bool
	// showsKept is set if the Application has deployed the kept Secret, and still says so.
	showsKept bool
}

type world struct {
	source *rand.PCG
	rng    *rand.Rand
	now    time.Time
	plugin *modelPlugin
	promises

	// The settings hold for a whole sequence.
	argo                             argoVersion
	prune, noHistory, refreshOnRetry bool
	retryLimit                       int

	head    version
	commits []commit
	live    map[manifest.Key]object
	// tracking is what Argo CD marks the Application's objects with. A rename changes it, and so does another tracking method.
	tracking int
	app      modelApp
	op       operation
	retrying bool
	cache    map[version][]task
	refusal  error
	// ran are the Jobs that have started.
	ran []string

	watching bool
	events   []event

	restoreStore func()
	savedApp     *modelApp
	// savedNamespace is a backup of a lost namespace, until something else is deployed there.
	savedNamespace func()

	// trace is nil unless a failed sequence is being played again.
	trace *strings.Builder
}

type lazily func() string

func (l lazily) String() string { return l() }

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, format+"\n", args...)
	}
}

func describeTasks(tasks []task, err error) string {
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, t := range tasks {
		name := strings.NewReplacer("helm-lifecycle", "", releaseName+".", "", ".hard-refresh-and-sync-again-or-run-adopt", "").Replace(t.key.Name)
		names = append(names, strings.TrimSuffix(name+"="+t.value, "="))
	}
	return strings.Join(names, " ")
}

func (w *world) chance(percent int) bool { return w.rng.IntN(100) < percent }

// blankWorld has one commit, and an Application that Argo CD has not looked at.
func blankWorld(seed uint64) *world {
	source := rand.NewPCG(seed, 0)
	w := &world{
		source: source, rng: rand.New(source), now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC),
		live: map[manifest.Key]object{}, cache: map[version][]task{}, tracking: 1, watching: true,
		plugin: &modelPlugin{},
	}
	w.commit(sound)
	w.create()
	return w
}

func randomWorld(seed uint64) *world {
	w := blankWorld(seed)
	w.argo = []argoVersion{argo212, argo31, argo34}[w.rng.IntN(3)]
	w.prune, w.noHistory, w.retryLimit = w.chance(80), w.chance(10), w.rng.IntN(3)
	w.refreshOnRetry = w.argo == argo34 && w.chance(30)
	w.plugin = &modelPlugin{encodes: seed%16 == 0, chart: modelChart{
		key: w.chance(60), password: w.chance(60), kept: w.chance(25),
		setup: w.chance(30), admin: w.chance(50), migrate: w.chance(40), smoke: w.chance(40), late: w.chance(20),
	}}
	if w.chance(20) {
		w.head.parameters = parameters{rerun: "long ago", reinstall: "long ago"}
	}
	w.app.NoHistory = w.noHistory
	if w.chance(15) {
		w.runElsewhere(!w.noHistory && w.chance(50))
	}
	return w
}

// runElsewhere starts with a release that native Argo CD has deployed, or the Helm CLI.
func (w *world) runElsewhere(native bool) {
	for _, o := range w.plugin.chart.render(0, w.plugin.random, func(string) string { return "" }) {
		live := object{key: o.Key(home), value: valueOf(o), hook: o.Annotations["helm.sh/hook"] != "", permanent: o.Name == "kept", stays: !native || o.Name == "kept"}
		if native {
			live.owner = w.tracking
		}
		w.live[live.key] = live
	}
	w.installed, w.inUse = true, true
	if native {
		w.app.Native, w.app.synced = true, []version{{}}
		w.app.History = &argo.HistoryEntry{Started: w.now, Finished: w.now}
	}
	w.unlatched = true
	w.logf("running already; native: %t", native)
}

func (w *world) commit(f fault) {
	c := commit{number: len(w.commits) + 1, tag: len(w.commits) + 1, fault: f}
	w.commits, w.head.commit = append(w.commits, c), c
}

// action is something that can happen, with its weight while no sync is requested, and while one is.
type action struct {
	name       string
	idle, busy int
	do         func(*world)
}

var actions = []action{
	{"step", 0, 150, (*world).step},
	{"compare", 30, 15, (*world).compare},
	{"watch", 25, 25, (*world).watch},
	{"sync", 45, 0, func(w *world) { w.request(argo.Request{}, w.head) }},
	{"dry run", 3, 0, func(w *world) { w.request(argo.Request{DryRun: true}, w.head) }},
	{"self-heal", 3, 0, func(w *world) { w.syncWithoutHooks(argo.Request{Selective: true}) }},
	{"apply-only sync", 2, 0, func(w *world) { w.syncWithoutHooks(argo.Request{ApplyOnly: true}) }},
	{"rollback", 2, 0, (*world).rollBack},
	{"commit", 12, 2, func(w *world) { w.commit(sound) }},
	{"bad commit", 9, 1, func(w *world) { w.commit(fault(1 + w.rng.IntN(3))) }},
	{"revert", 3, 1, (*world).revert},
	{"reinstall", 1, 0, (*world).askForReinstall},
	{"adopt", 1, 0, (*world).adopt},
	{"cache expires", 6, 6, func(w *world) { clear(w.cache) }},
	{"controller crashes", 0, 3, (*world).crash},
	{"terminate", 0, 2, (*world).terminateIfBegun},
	{"watch stops", 4, 2, (*world).stopWatch},
	{"watch starts", 4, 2, (*world).startWatch},
	{"namespace is lost", 2, 0, (*world).loseNamespace},
	{"namespace is restored", 2, 0, (*world).restoreNamespace},
	{"store is lost", 1, 0, (*world).loseStore},
	{"backup", 2, 0, (*world).backUp},
	{"store is restored", 1, 0, (*world).restoreStoreFromBackup},
	{"Application is restored", 1, 0, (*world).restoreApplication},
	{"Application is made again", 2, 0, (*world).remake},
	{"Application is renamed", 2, 0, (*world).rename},
	{"Application is deleted and made again", 2, 0, func(w *world) { w.delete(true) }},
	{"Application is deleted while its cluster is unregistered", 1, 0, func(w *world) { w.delete(false) }},
	{"tracking method changes", 1, 0, (*world).changeTracking},
}

func (w *world) weight(a action) int {
	if w.app.Requested != nil {
		return a.busy
	}
	return a.idle
}

// move is an action with the seed of its own choices, so that it does the same when others are left out.
type move struct {
	action
	seed uint64
}

func (w *world) pick(rng *rand.Rand) move {
	total := 0
	for _, a := range actions {
		total += w.weight(a)
	}
	i := 0
	for choice := rng.IntN(total); choice >= w.weight(actions[i]); i++ {
		choice -= w.weight(actions[i])
	}
	return move{actions[i], rng.Uint64()}
}

func (w *world) make(m move) {
	if w.weight(m.action) > 0 && w.broken == "" {
		w.source.Seed(m.seed, 0)
		w.do(m.name, m.do)
	}
}

func (w *world) do(name string, action func(*world)) {
	w.now = w.now.Add(time.Duration(1+w.rng.IntN(5)) * time.Second)
	prompt := w.chance(50)
	action(w)
	if prompt {
		w.watch()
	}
	w.logf("%-50s %s", name, w.plugin)
}

// watch takes the changes that have been waiting.
func (w *world) watch() {
	for _, e := range w.events {
		changed := w.plugin.observe(e.report)
		if changed || e.evicts {
			clear(w.cache)
		}
		if e.showsKept && w.plugin.state != nil {
			w.keptIsKnown = true
		}
	}
	w.events = nil
}

func (w *world) stopWatch() { w.watching, w.events = false, nil }

func (w *world) startWatch() {
	if !w.watching {
		w.watching, w.events = true, []event{{report: w.report(), evicts: true}}
	}
}

func (w *world) terminateIfBegun() {
	if w.app.Operation != nil {
		w.terminate()
	}
}

// syncWithoutHooks passes no latch, like a forced sync. So it is for an Application that has
// deployed the release, and for a new commit only if watch has seen that.
func (w *world) syncWithoutHooks(r argo.Request) {
	seen := w.watching && len(w.events) == 0
	if !w.deployedByThis {
		return
	}
	if seen || w.app.synced[len(w.app.synced)-1] == w.head {
		w.request(r, w.head)
	}
}

func (w *world) rollBack() {
	if w.deployedByThis && !w.noHistory {
		if old := w.app.synced[w.rng.IntN(len(w.app.synced))]; old.commit.number > w.bornAt {
			w.request(argo.Request{ApplyOnly: true, FromHistory: true}, old)
		}
	}
}

func (w *world) revert() {
	old := w.commits[w.rng.IntN(len(w.commits))]
	w.commit(old.fault)
	w.commits[len(w.commits)-1].tag, w.head.commit.tag = old.tag, old.tag
}

func (w *world) askForReinstall() {
	w.head.parameters.reinstall, w.reinstallAsked = fmt.Sprint(w.now.Unix()), true
	w.write(true)
}

// adopt refuses, as the command does, if nothing is running.
func (w *world) adopt() {
	if w.anythingRuns() {
		w.plugin.adopt(w.report(), w.live)
		w.mayOweHooks = true // a person has said that the release is there
		clear(w.cache)
	}
}

func (w *world) anythingRuns() bool {
	return slices.ContainsFunc(w.sortedLive(), func(o object) bool { return o.key.Kind == "Secret" || o.key == webKey })
}

func (w *world) loseNamespace() {
	saved, promised := maps.Clone(w.live), w.promises
	w.savedNamespace = func() { w.live, w.promises = saved, promised }
	clear(w.live)
	w.releaseEnded()
	w.mayNotice()
}

// mayNotice has Argo CD see an empty namespace, and watch too or not. If watch
// does not, a sync of cached manifests can fill it again and leave no sign of the loss.
func (w *world) mayNotice() {
	if !w.watching || w.chance(30) {
		w.mayOweHooks = true
		w.compare()
		return
	}
	w.now = w.now.Add(time.Minute)
	w.compare()
	w.watch()
}

func (w *world) restoreNamespace() {
	if w.savedNamespace != nil && len(w.live) == 0 {
		asked, unsure := w.reinstallAsked, w.mayOweHooks
		w.savedNamespace()
		w.reinstallAsked, w.mayOweHooks, w.deployedByThis = w.reinstallAsked || asked, w.mayOweHooks || unsure, false
		w.compare() // Argo CD watches the namespace
	}
	w.savedNamespace = nil
}

func (w *world) loseStore() {
	w.plugin.loseStore()
	w.storeForgot()
}

func (w *world) backUp() { w.restoreStore, w.savedApp = w.plugin.backUp(), new(w.app) }

func (w *world) restoreStoreFromBackup() {
	if w.restoreStore != nil {
		w.restoreStore()
		w.storeForgot()
	}
}

// restoreApplication brings back an old status under a new identity.
func (w *world) restoreApplication() {
	if old := w.savedApp; old != nil {
		w.remake()
		w.app.Comparison, w.app.History, w.app.Operation, w.app.Native = old.Comparison, old.History, old.Operation, old.Native
		w.app.compared, w.app.synced = old.compared, old.synced[:len(old.synced):len(old.synced)]
		w.write(true)
	}
}

func (w *world) changeTracking() {
	if w.deployedByThis {
		w.tracking++
		clear(w.cache)
	}
}

// rename also changes the keys of Argo CD's cache.
func (w *world) rename() {
	w.tracking++
	clear(w.cache)
	w.remake()
}

func (w *world) remake() {
	w.memoryLost()
	w.create()
}

// delete removes the Application with its resources, if Argo CD can reach them.
func (w *world) delete(reaches bool) {
	w.app.Deleted, w.app.Finalizers = w.now, []string{"resources-finalizer.argocd.argoproj.io"}
	w.write(true)
	if reaches && w.live[webKey].owner == w.tracking {
		maps.DeleteFunc(w.live, func(_ manifest.Key, o object) bool { return o.owner == w.tracking && !o.stays })
		known := w.keptIsKnown
		w.releaseEnded()
		w.keptIsKnown, w.keptIsLeft = known, true
	}
	w.remake()
}
