package revision_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
)

// This file models Argo CD's controller: what it does to a namespace, and what
// it writes to an Application while it does (SyncAppState and CompareAppState,
// Argo CD 2.12 and 3.4).

const release = "demo"

type object = map[string]any

var (
	source      = object{"repoURL": "https://git.invalid/r", "path": "chart", "plugin": object{"name": application.PluginName}}
	destination = object{"server": application.LocalCluster, "namespace": "shop"}
)

// answer is what generate gave, as far as the controller can tell.
type answer struct {
	record revision.Record
	event  revision.Operation
}

// namespace is the destination. The chart has a Deployment, and a Secret that an install hook makes.
type namespace struct {
	web     revision.Record
	key     bool
	records []revision.Record
}

type syncKind string

const (
	full      syncKind = "sync"
	dryRun    syncKind = "dry run"
	selective syncKind = "selective sync"
	applyOnly syncKind = "apply-only sync"
	rollback  syncKind = "rollback"
)

type operation struct {
	kind              syncKind
	commit            string
	retries, step     int
	phase             string
	started, finished time.Time
	results           []object
	first             *answer
}

func (o *operation) running() bool { return o != nil && o.phase == "Running" }

func (o *operation) request() object {
	sync := object{"revision": o.commit, "dryRun": o.kind == dryRun}
	switch o.kind {
	case selective:
		sync["resources"] = []object{{}}
	case rollback:
		sync["source"] = source
		fallthrough
	case applyOnly:
		sync["syncStrategy"] = object{"apply": object{}}
	}
	return object{"sync": sync}
}

type controller struct {
	argo2, prune bool
	historyLimit int

	now        time.Time
	uid        int
	created    time.Time
	generation int
	deleting   bool
	history    []object
	comparison object
	operation  *operation
	namespace  namespace
}

func (c *controller) tick() time.Time {
	c.now = c.now.Add(4 * time.Second)
	return c.now
}

func (c *controller) create() {
	c.uid++
	c.created, c.generation, c.deleting, c.history, c.comparison, c.operation = c.tick(), 0, false, nil, object{}, nil
}

func (c *controller) application() *application.Application {
	c.generation++
	metadata := object{"name": release, "uid": fmt.Sprint(c.uid), "generation": c.generation, "creationTimestamp": c.created}
	if c.deleting {
		metadata["deletionTimestamp"], metadata["finalizers"] = c.now, []string{"resources-finalizer.argocd.argoproj.io"}
	}
	status := maps.Clone(c.comparison)
	status["history"] = c.history
	whole := object{"metadata": metadata, "status": status, "spec": object{"source": source, "destination": destination, "revisionHistoryLimit": c.historyLimit}}
	if o := c.operation; o != nil {
		status["operationState"] = object{
			"operation": o.request(), "phase": o.phase, "startedAt": o.started, "finishedAt": o.finished,
			"syncResult": object{"revision": o.commit, "source": source, "resources": o.results},
		}
		if o.running() {
			whole["operation"] = o.request()
		}
	}
	var app application.Application
	data, err := json.Marshal(whole)
	if err == nil {
		err = json.Unmarshal(data, &app)
	}
	if err != nil {
		panic(err)
	}
	return &app
}

func resource(group, kind, name string, fields object) object {
	maps.Copy(fields, object{"group": group, "kind": kind, "namespace": "shop", "name": name})
	return fields
}

func recordResource(r revision.Record, fields object) object {
	return resource("", "ConfigMap", r.Name(revision.RecordPrefix, release), fields)
}

func syncStatus(synced bool) object {
	return object{"status": map[bool]string{true: "Synced", false: "OutOfSync"}[synced]}
}

// compare writes the status for a target, which is nil if the render failed.
func (c *controller) compare(commit string, target *answer) {
	live, health := c.namespace, "Healthy"
	var resources, conditions []object
	if target == nil {
		conditions = []object{{"type": "ComparisonError", "message": "Failed to load target state"}}
		if !live.web.IsZero() {
			resources = append(resources, resource("apps", "Deployment", "web", object{"status": "Unknown", "requiresPruning": true}))
		}
	} else {
		web := resource("apps", "Deployment", "web", syncStatus(live.web == target.record))
		record := recordResource(target.record, syncStatus(slices.Contains(live.records, target.record)))
		if live.web.IsZero() {
			health = "Missing"
		}
		if c.argo2 {
			web["health"] = object{"status": health}
		}
		if c.argo2 && !slices.Contains(live.records, target.record) {
			record["health"] = object{"status": "Missing"}
		}
		resources = append(resources, web, record)
	}
	for _, r := range live.records {
		if target == nil || r != target.record {
			resources = append(resources, recordResource(r, object{"status": "OutOfSync", "requiresPruning": true}))
		}
	}
	if live.key {
		resources = append(resources, resource("", "Secret", "key", object{"hook": true, "requiresPruning": true}))
	}
	c.write(commit, health, resources, conditions)
}

// compareInOutage writes the status of a cluster that cannot be reached.
func (c *controller) compareInOutage(commit string) {
	c.write(commit, "Missing", nil, []object{{"type": "ComparisonError", "message": "Failed to load live state"}})
}

func (c *controller) write(commit, health string, resources, conditions []object) {
	c.comparison = object{
		"reconciledAt": c.tick(), "health": object{"status": health}, "resources": resources, "conditions": conditions,
		"sync": object{"revision": commit, "comparedTo": object{"source": source, "destination": destination}},
	}
}

func (c *controller) runPreHooks(a answer) {
	o := c.operation
	o.results = []object{resource("", "ConfigMap", a.record.Name(revision.AttemptPrefix, release), object{"hookType": "PreSync"})}
	if a.event == revision.Install {
		o.results = append(o.results, resource("", "Secret", "key", object{"hookType": "PreSync"}))
		c.namespace.key = c.namespace.key || o.kind != dryRun
	}
}

func (c *controller) applyResources(a answer) {
	o, live := c.operation, &c.namespace
	o.results = append(o.results, resource("apps", "Deployment", "web", syncStatus(true)), recordResource(a.record, syncStatus(true)))
	if o.kind == dryRun {
		return
	}
	live.records = slices.DeleteFunc(live.records, func(r revision.Record) bool {
		if r != a.record {
			o.results = append(o.results, recordResource(r, object{"status": map[bool]string{true: "Pruned", false: "PruneSkipped"}[c.prune]}))
		}
		return r == a.record || c.prune
	})
	live.web, live.records = a.record, append(live.records, a.record)
}

func (c *controller) addHistory() {
	id := 0
	if len(c.history) > 0 {
		id = c.history[len(c.history)-1]["id"].(int) + 1
	}
	c.history = append(c.history, object{"id": id, "revision": c.operation.commit, "source": source, "deployStartedAt": c.operation.started})
	c.history = c.history[max(0, len(c.history)-c.historyLimit):]
}
