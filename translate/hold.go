package translate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// startAllowance is added to deadlines, for the sequence Job's pod to start and restart.
const startAllowance = 10 * time.Minute

// holdable is false for a Pod that names its node, which may have no scheduling gate.
func (i *Item) holdable() bool { return i.Runs() && i.run.NodeName == "" }

// hold does not use suspend: Argo CD takes a Job that was resumed for finished.
func (i *Item) hold(spec manifest.Fields) {
	if i.Object.Kind == "Pod" {
		gates, _ := spec["schedulingGates"].([]any)
		spec["schedulingGates"] = append(gates, manifest.Fields{"name": protocol.HeldGate})
		return
	}
	if i.run.Parallelism == nil && i.run.Completions == nil {
		spec["completions"] = int64(1) // the API server's default only while parallelism is unset
	}
	spec["parallelism"] = int64(0)
	spec["activeDeadlineSeconds"] = int64(i.holdFor.Seconds())
}

// chain puts steps in one wave. If more than one has runs, it holds all but the
// first and adds the sequence Job, the nth of the stage, that releases them.
func (p *Plan) chain(steps [][]*Item, phase Phase, wave, n int) error {
	var runs [][]*Item
	for _, step := range steps {
		place([][]*Item{step}, phase, wave)
		step = slices.DeleteFunc(slices.Clone(step), func(i *Item) bool { return !i.Runs() })
		if len(step) > 0 {
			runs = append(runs, step)
		}
	}
	if len(runs) < 2 || !p.Options.Sequence {
		return nil
	}
	stage := runs[0][0].Stage
	if p.Options.Image == "" {
		return fmt.Errorf("the %s hooks %s and %s must run in turn, which takes a sequence Job: "+
			"set HELM_LIFECYCLE_IMAGE on the sidecar to the plugin's image, or set the parameter sequence to false", stage, runs[0][0], runs[1][0])
	}
	deadline := time.Duration(len(runs))*p.Options.Timeout + startAllowance
	for _, i := range slices.Concat(runs[1:]...) {
		i.Held, i.holdFor = i.holdable(), deadline
	}
	suffix := "-sequence-" + string(stage)
	if n > 0 {
		suffix += "-" + fmt.Sprint(n+1)
	}
	objects, err := p.sequenceObjects(suffixed(strings.ReplaceAll(p.Options.Release, ".", "-"), suffix), runs, deadline)
	for _, o := range objects {
		item := &Item{Object: o, Name: o.Name, Role: Added, Stage: stage, Phases: []Phase{phase}, Wave: wave}
		// The Job stays after a failure, for its log.
		item.Cleanup = Cleanup{BeforeCreation: item.Runs(), OnSuccess: true, OnFailure: !item.Runs()}
		p.Items = append(p.Items, item)
	}
	return err
}
