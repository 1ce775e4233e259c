package translate

import (
	"cmp"
	"slices"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
)

// earlyStride spaces the waves of pre hooks below the resources. It is round so
// that adding a hook does not change the annotations of early resources.
const earlyStride = 1000

// steps groups a stage's hooks, and numbers them. A step ends with the Jobs or
// Pods that Helm would wait for: one, or up to Parallelism of one weight.
func (p *Plan) steps(stage Stage) [][]*Item {
	var steps [][]*Item
	runs, weight := 0, 0
	for _, i := range p.emitted(stage) {
		mayOverlap := i.Runs() || inert(i.Object)
		joins := i.hook.Weight == weight && mayOverlap
		mustWait := runs > 0 && !joins
		if steps == nil || runs >= p.Options.Parallelism || mustWait {
			steps, runs = append(steps, nil), 0
		}
		i.Step, weight = len(steps)-1, i.hook.Weight
		steps[i.Step] = append(steps[i.Step], i)
		if i.Runs() {
			runs++
		}
	}
	return steps
}

// place gives each step a wave of its own, from the first on.
func place(steps [][]*Item, phase Phase, first int) {
	for n, step := range steps {
		for _, i := range step {
			i.Phases, i.Wave = []Phase{phase}, first+n
		}
	}
}

// waves returns the lowest and highest wave of the items placed in a phase so far.
func (p *Plan) waves(phase Phase) (low, high int, found bool) {
	for _, i := range p.Items {
		if i.In(phase) {
			if !found {
				low, high, found = i.Wave, i.Wave, true
			}
			low, high = min(low, i.Wave), max(high, i.Wave)
		}
	}
	return low, high, found
}

// In reports whether Argo CD applies the item in a phase.
func (i *Item) In(phase Phase) bool {
	if i.Shared {
		return false
	}
	if i.Stage == Resources && i.Phases == nil {
		return phase == SyncPhase
	}
	return slices.Contains(i.Phases, phase)
}

// resourceWaves returns the chart's own lowest and highest wave.
func (p *Plan) resourceWaves() (low, high int) {
	var waves []int
	for _, i := range p.withRole(Resource) {
		if !i.early {
			waves = append(waves, i.Wave)
		}
	}
	if waves == nil {
		return 0, 0
	}
	return slices.Min(waves), slices.Max(waves)
}

// after returns the first free wave of a phase.
func (p *Plan) after(phase Phase) int {
	if _, high, found := p.waves(phase); found {
		return high + 1
	}
	return 0
}

// placePreHooks uses PreSync unless some resources must exist first. Those
// share the first hooks' wave: Argo CD applies them before a Job, by their kind.
func (p *Plan) placePreHooks() error {
	early := p.where(func(i *Item) bool { return i.early })
	if early == nil {
		place(p.steps(Pre), PreSyncPhase, p.after(PreSyncPhase))
		return nil
	}
	low, _ := p.resourceWaves()
	first := min(low, 0) - earlyStride*(1+len(p.hooks)/earlyStride)
	for _, i := range early {
		i.Wave = first
	}
	place(p.steps(Pre), SyncPhase, first)
	return nil
}

// placePostHooks starts in the resources' last wave, and stays there for as
// long as the sequence Job can keep the order.
func (p *Plan) placePostHooks() error {
	steps := p.steps(Post)
	if p.Options.Wait {
		// The chart's own PostSync hooks expect a finished release.
		first := 0
		if low, _, found := p.waves(PostSyncPhase); found {
			first = low - len(steps)
		}
		place(steps, PostSyncPhase, first)
		return nil
	}
	_, wave := p.resourceWaves()
	for n := 0; len(steps) > 0; n++ {
		length := 1
		for p.Options.Sequence && length < len(steps) && canWaitInWave(steps[length]) {
			length++
		}
		if err := p.chain(steps[:length], SyncPhase, wave+n, n); err != nil {
			return err
		}
		steps = steps[length:]
	}
	return nil
}

// canWaitInWave reports whether a step can be created before its turn: its runs
// can be held, and the rest has no effect until a run uses it.
func canWaitInWave(step []*Item) bool {
	return slices.ContainsFunc(step, (*Item).Runs) && !slices.ContainsFunc(step, func(i *Item) bool { return !i.holdable() && !inert(i.Object) })
}

func inert(o manifest.Object) bool {
	switch manifest.Group(o.APIVersion) {
	case "":
		return !hook.IsWorkload(o)
	case "rbac.authorization.k8s.io", "policy", "storage.k8s.io", "scheduling.k8s.io":
		return true
	}
	return o.Is("networking.k8s.io", "NetworkPolicy")
}

func (p *Plan) placeTests() error {
	place(p.steps(Test), PostSyncPhase, p.after(PostSyncPhase))
	return nil
}

// placeDeleteHooks has only the sequence Job: Argo CD creates all delete hooks at once.
func (p *Plan) placeDeleteHooks() error {
	for _, stage := range []Stage{PreDelete, PostDelete} {
		if err := p.chain(p.steps(stage), DeletePhase(stage), 0, 0); err != nil {
			return err
		}
	}
	return nil
}

// DeletePhase returns the phase of PreDelete or PostDelete.
func DeletePhase(stage Stage) Phase {
	if stage == PreDelete {
		return PreDeletePhase
	}
	return PostDeletePhase
}

// Position is a point in a sync.
type Position struct {
	Phase Phase
	Wave  int
}

var syncPhases = []Phase{PreSyncPhase, SyncPhase, PostSyncPhase}

// Position returns where a sync first applies the item, if it does.
func (i *Item) Position() (Position, bool) {
	if n := slices.IndexFunc(syncPhases, i.In); n >= 0 {
		return Position{syncPhases[n], i.Wave}, true
	}
	return Position{}, false
}

// Compare orders positions as Argo CD reaches them.
func (a Position) Compare(b Position) int {
	return cmp.Or(slices.Index(syncPhases, a.Phase)-slices.Index(syncPhases, b.Phase), cmp.Compare(a.Wave, b.Wave))
}

// positions returns where a sync applies the matching items, in order.
func (p *Plan) positions(match func(*Item) bool) []Position {
	var positions []Position
	for _, i := range p.Items {
		if position, ok := i.Position(); ok && match(i) {
			positions = append(positions, position)
		}
	}
	slices.SortFunc(positions, Position.Compare)
	return positions
}
