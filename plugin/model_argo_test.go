package plugin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/manifest"
)

// This file models Argo CD: what its controller does to a namespace, and what it
// writes to the Application meanwhile (CompareAppState and SyncAppState).

const (
	releaseName = "demo"
	home        = "shop"
)

var phases = []string{"PreSync", "Sync", "PostSync"}

// object is one in the destination.
type object struct {
	key   manifest.Key
	value string
	wave  int
	// permanent is never pruned, and stays outlives the Application.
	hook, permanent, stays bool
	// owner is what Argo CD's tracking says.
	owner int
}

// task is an object of the manifests.
type task struct {
	object
	phase                                int
	beforeCreation, onSuccess, onFailure bool
	// conflicts is set for an object that cannot be applied if it exists.
	conflicts bool
	prunes    bool
}

func (t task) compare(other task) int {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(t.wave, other.wave))
}

func (o object) resource() argo.Resource {
	return argo.Resource{Group: o.key.Group, Version: "v1", Kind: o.key.Kind, Namespace: o.key.Namespace, Name: o.key.Name}
}

type argoVersion string

const (
	argo212 argoVersion = "2.12"
	argo31  argoVersion = "3.1"
	argo34  argoVersion = "3.4"
)

// modelApp is the Application in the API server.
type modelApp struct {
	argo.Report
	// compared is the commit of the comparison, and synced those of the history.
	compared version
	synced   []version
}

// version is what manifests are rendered from.
type version struct {
	commit     commit
	parameters parameters
}

// operation is the controller's own knowledge of the sync that it runs.
type operation struct {
	version
	retries int
	// unsaved are the results of a wave that has been applied, and is not in the status yet.
	unsaved []argo.Resource
	// lastWave are those that were saved last.
	lastWave []argo.Resource
	// doomed is set if that wave has failed, and jobFailed once a Job of an earlier one has.
	doomed, jobFailed bool
	// inHistory is set between the history's entry and the phase Succeeded.
	inHistory bool
}

// manifests goes through Argo CD's cache, which knows nothing of the release's state.
func (w *world) manifests(v version) ([]task, error) {
	if tasks, cached := w.cache[v]; cached {
		return tasks, nil
	}
	tasks, err := w.plugin.generate(w.report(), v.commit, v.parameters)
	w.logf("  generate: %s", lazily(func() string { return describeTasks(tasks, err) }))
	if err == nil {
		w.cache[v] = tasks
	}
	w.refusal = err
	return tasks, err
}

// report returns a copy that later changes leave alone.
func (w *world) report() argo.Report {
	r := w.app.Report
	if r.Operation != nil {
		r.Operation = new(*r.Operation)
		r.Operation.AsCompared = w.op.version == w.app.compared
	}
	if r.History != nil {
		r.History = new(*r.History)
		r.History.AsCompared = !r.Native && w.app.synced[len(w.app.synced)-1] == w.app.compared
	}
	return r
}

// write ends a change to the Application. evicts is set for one that makes watch evict whatever the ledger says.
func (w *world) write(evicts bool) {
	w.app.Generation++
	if w.watching {
		w.events = append(w.events, event{w.report(), evicts, w.deployedByThis})
	}
}

func (w *world) sortedLive() []object {
	return slices.SortedFunc(maps.Values(w.live), func(a, b object) int { return cmp.Compare(a.key.Name, b.key.Name) })
}

func (w *world) compare() {
	tasks, err := w.manifests(w.head)
	c := argo.Comparison{At: w.now, Destination: w.app.Destination, Health: "Healthy"}
	if err != nil {
		c.Conditions = argo.Conditions{{Type: "ComparisonError", Message: err.Error()}}
	}
	named, missing, present, checkedMissing := map[manifest.Key]bool{}, 0, 0, false
	for _, t := range tasks {
		live, exists := w.live[t.key]
		named[t.key] = true
		r := t.resource()
		r.SyncWave = t.wave
		switch {
		case t.hook && !exists:
			continue
		case t.hook:
			r.Hook, r.RequiresPruning = true, true
		case !exists:
			missing++
			checkedMissing = checkedMissing || t.key.Kind == "Deployment" || t.key.Kind == "Service"
			r.Status, r.Health = "OutOfSync", w.health("Missing")
		default:
			present++
			r.Status = "OutOfSync"
			if live.owner == w.tracking && live.value == t.value {
				r.Status = "Synced"
			}
			if t.key.Kind == "Deployment" {
				r.Health, c.HasPods = w.health("Healthy"), true
			}
		}
		c.Resources = append(c.Resources, r)
	}
	for _, o := range w.sortedLive() {
		if o.owner == w.tracking && !named[o.key] {
			r := o.resource()
			r.Hook, r.RequiresPruning, c.HasPods = o.hook, true, c.HasPods || o.key.Kind == "Deployment"
			c.Resources = append(c.Resources, r)
		}
	}
	// Before 3.4, one missing resource is enough if its kind has a health, and no others count.
	isMissing := checkedMissing
	if w.argo == argo34 {
		isMissing = missing > 0 && present == 0
	}
	if isMissing {
		c.Health = "Missing"
	}
	first := w.app.Comparison.At.Before(w.app.Created)
	w.app.Comparison, w.app.compared = c, w.head
	w.write(first)
}

// health is that of one resource, which only Argo CD 2 puts in the status.
func (w *world) health(status string) argo.Health {
	if w.argo != argo212 {
		return argo.Health{}
	}
	return argo.Health{Status: status}
}

// request asks for a sync as argocd-server does, which erases the last one's state.
func (w *world) request(r argo.Request, v version) {
	r.Commits = []string{v.commit.hash()}
	w.app.Requested, w.app.Operation, w.op = &r, nil, operation{version: v, retries: w.retryLimit}
	w.write(r.FromHistory)
}

// step is one turn of the controller's work on the requested sync.
func (w *world) step() {
	state := w.app.Operation
	switch {
	case state == nil:
		w.app.Operation = &argo.Operation{Request: *w.app.Requested, Phase: "Running", Started: w.now, HasRelease: true}
		w.write(false)
	case w.op.inHistory:
		w.succeed(nil)
	case w.op.unsaved != nil:
		w.saveResults()
	case state.AwaitsRetry():
		// The failed try's results stay visible until the next wave replaces them.
		w.retrying = true
		if w.refreshOnRetry {
			w.op.version = w.head
		}
		w.applyWave(nil)
	default:
		w.applyWave(state.Results)
	}
}

func (w *world) saveResults() {
	state := w.app.Operation
	if w.retrying {
		state.Results, state.Message, state.Commits, w.retrying = nil, "", []string{w.op.commit.hash()}, false
		w.app.Requested = new(state.Request)
	}
	earlier := len(state.Results)
	state.Results, w.op.lastWave, w.op.unsaved = slices.Concat(state.Results, w.op.unsaved), w.op.unsaved, nil
	for i, r := range state.Results[:earlier] {
		if w.argo == argo212 && r.HookType != "" && r.Status == "Synced" {
			state.Results[i].Status = ""
		}
	}
	if w.op.doomed {
		w.fail("Failed", "one or more objects failed to apply")
		return
	}
	w.write(false)
}

func (w *world) tasks() ([]task, error) {
	tasks, err := w.manifests(w.op.version)
	asked := w.app.Operation.Request
	tasks = slices.Clone(tasks)
	for _, o := range w.sortedLive() {
		rendered := slices.ContainsFunc(tasks, func(t task) bool { return t.key == o.key })
		if o.owner == w.tracking && !o.hook && !rendered {
			tasks = append(tasks, task{object: o, phase: 1, prunes: true})
		}
	}
	if asked.Selective || asked.ApplyOnly {
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.hook })
	}
	return tasks, err
}

// applyWave fetches the manifests again, as every step does, and applies the first wave that has no results.
func (w *world) applyWave(results []argo.Resource) {
	tasks, err := w.tasks()
	if err != nil {
		w.fail("Error", "ComparisonError: "+err.Error())
		return
	}
	if w.op.jobFailed {
		results = slices.Clone(results)
		results[slices.IndexFunc(results, func(r argo.Resource) bool { return r.Message == "doomed" })].HookPhase = "Failed"
		w.app.Operation.Results = results
		w.cleanUp(tasks, func(t task) bool { return t.onFailure })
		w.fail("Failed", "one or more synchronization tasks completed unsuccessfully")
		return
	}
	pending := slices.DeleteFunc(slices.Clone(tasks), func(t task) bool {
		return slices.ContainsFunc(results, func(r argo.Resource) bool { return r.Key() == t.key })
	})
	if len(pending) == 0 {
		w.succeed(tasks)
		return
	}
	first, wasLive := slices.MinFunc(pending, task.compare), maps.Clone(w.live)
	w.op.doomed = false
	for _, t := range pending {
		if t.compare(first) == 0 {
			w.op.unsaved = append(w.op.unsaved, w.apply(t))
		}
	}
	w.logf("  applied: %s", lazily(func() string {
		return describeTasks(slices.DeleteFunc(pending, func(t task) bool { return t.compare(first) != 0 }), nil)
	}))
	if w.op.doomed {
		// Argo CD deletes only the hooks that it saw when the step began.
		w.cleanUp(tasks, func(t task) bool { return t.onFailure && wasLive[t.key].key == t.key })
	}
}

func (w *world) apply(t task) argo.Resource {
	result := t.resource()
	result.Status = "Synced"
	if t.hook {
		result.HookType = phases[t.phase]
	}
	_, exists := w.live[t.key]
	mayPrune := w.prune && !t.permanent
	switch {
	case w.app.Operation.DryRun:
	case t.prunes && !mayPrune:
		result.Status = "PruneSkipped"
	case t.prunes:
		result.Status = "Pruned"
		w.remove(t.key)
	case t.conflicts && exists:
		result.Status, result.Message, w.op.doomed = "SyncFailed", "the object has been modified", true
	case t.key.Kind == "Deployment" && w.op.commit.fault == rejected:
		result.Status, result.Message, w.op.doomed = "SyncFailed", "admission webhook denied the request", true
	default:
		// An attempt that a failure would delete is an old one, which is being cleared away.
		fullInstall := strings.Contains(t.key.Name, ".install-") && !t.onFailure
		t.owner, w.begun = w.tracking, w.begun || fullInstall
		w.put(t.object)
		if t.key.Kind == "Job" && !w.runJob(t.key.Name) {
			result.Message, w.op.jobFailed = "doomed", true
		}
	}
	return result
}

func (w *world) cleanUp(tasks []task, due func(task) bool) {
	for _, t := range tasks {
		if t.hook && due(t) && !w.app.Operation.DryRun {
			w.remove(t.key)
		}
	}
}

// succeed writes the history's entry, and a step later the phase.
func (w *world) succeed(tasks []task) {
	state := w.app.Operation
	w.cleanUp(tasks, func(t task) bool { return t.onSuccess })
	counts := !state.DryRun && !state.Selective
	if counts && !w.op.inHistory {
		w.op.inHistory, w.app.Native, w.app.synced = true, false, append(w.app.synced, w.op.version)
		if !w.app.NoHistory {
			w.app.History = &argo.HistoryEntry{ID: len(w.app.synced) - 1, Started: state.Started, Finished: w.now, Commits: state.Commits}
		}
		w.write(false)
		return
	}
	if counts && !state.ApplyOnly {
		w.syncSucceeded()
	}
	w.end("Succeeded", "successfully synced")
}

func (w *world) fail(phase, message string) {
	state := w.app.Operation
	w.op.doomed, w.op.jobFailed, w.retrying = false, false, false
	if w.op.retries == 0 {
		w.end(phase, message)
		return
	}
	w.op.retries--
	state.Retries++
	state.Message, state.Finished = fmt.Sprintf("%s. Retrying attempt #%d", message, state.Retries), w.now
	w.write(true)
}

func (w *world) end(phase, message string) {
	state := w.app.Operation
	state.Phase, state.Message, state.Finished, w.app.Requested, w.retrying = phase, message, w.now, nil, false
	w.logf("  %s: %s", phase, message)
	w.write(true)
	if w.chance(70) {
		w.compare() // the controller asks for this, and another sync can come first
	}
}

// crash loses the results of the wave that the controller has just applied.
func (w *world) crash() {
	w.op.jobFailed = w.op.jobFailed && w.op.unsaved == nil
	w.op.unsaved, w.op.doomed = nil, false
}

// terminate ends the sync. Argo CD 3.4 cleans up after the hooks of the wave that was running.
func (w *world) terminate() {
	if w.op.inHistory {
		w.step() // too late
		return
	}
	w.crash()
	if tasks, err := w.tasks(); err == nil && w.argo == argo34 && !w.app.Operation.AwaitsRetry() {
		w.cleanUp(tasks, func(t task) bool {
			return t.onFailure && slices.ContainsFunc(w.op.lastWave, func(r argo.Resource) bool { return r.Key() == t.key })
		})
	}
	w.end("Failed", "Operation terminated")
}

// create makes the Application anew.
func (w *world) create() {
	w.now = w.now.Add(time.Second)
	w.app = modelApp{Report: argo.Report{
		Release: releaseName, UID: fmt.Sprint(w.now.Unix()), Created: w.now, NoHistory: w.noHistory,
		Destination: argo.Destination{Server: argo.LocalCluster, Namespace: home},
	}}
	w.write(true)
}
