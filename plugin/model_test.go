package plugin

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/manifest"
)

// The model plays random sequences of syncs, faults and restores, and holds the
// plugin to promises that look at the destination alone:
//
//   - no generated value changes unless the user has asked;
//   - a finished install never runs again;
//   - from every state, a commit or the command that a refusal names reaches a good sync.

var (
	modelSequences = flag.Uint64("model.sequences", 2000, "how many sequences the model plays")
	modelFirst     = flag.Uint64("model.first", 0, "the seed of the first")
)

const modelSteps = 90

var webKey = manifest.Key{Group: "apps", Kind: "Deployment", Namespace: home, Name: "web"}

// promises is what a person who saw everything would know of the release.
type promises struct {
	// installed is set once a sync has succeeded with its hooks, and inUse once the application has started with its key.
	installed, inUse bool
	// begun is set once an install has started from its beginning, and adminRan once its post-install Job has succeeded.
	// An install that resumes in a namespace which was emptied meanwhile is only half of one.
	begun, adminRan bool
	// reinstallAsked is set from a new value of reinstall until a sync with it succeeds.
	reinstallAsked bool
	// mayOweHooks is set once nothing may be left to show whether an unfinished install had finished.
	mayOweHooks bool
	// unlatched is set while a release that came from elsewhere has had no sync of the plugin.
	unlatched bool
	// deployedByThis is set once this Application has synced the release with this store, and bornAt is the last commit before the release.
	deployedByThis bool
	bornAt         int
	// keptIsLeft is set once the kept Secret has outlived an Application, and with it the latch. From
	// then on only the store protects it, and keptIsKnown says whether that has ever been shown it.
	keptIsLeft, keptIsKnown bool

	broken string
}

func (w *world) breaks(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
		w.logf("BROKEN: %s", w.broken)
	}
}

func (w *world) isProtected(o object) bool {
	switch {
	case w.reinstallAsked:
		return false
	case o.key.Name == "key":
		return w.inUse
	case o.key.Name == "kept" && w.keptIsLeft:
		return w.keptIsKnown
	}
	return o.key.Kind == "Secret"
}

// put is a sync's write to the destination.
func (w *world) put(o object) {
	old, exists := w.live[o.key]
	if exists && old.value != o.value && w.isProtected(old) {
		w.breaks("Secret %s changed from %s to %s", o.key.Name, old.value, o.value)
	}
	if o.key.Kind == "Secret" && old.value != o.value && w.bornAt > 0 {
		w.restoreStore = nil // to restore a backup of an earlier release is to say that its values are the right ones
		// Nothing can stop an upgrade that was cached before the loss, so the manual asks for a hard refresh here.
		maps.DeleteFunc(w.cache, func(v version, _ []task) bool { return v != w.op.version })
	}
	_, hasKey := w.live[manifest.Key{Kind: "Secret", Namespace: home, Name: "key"}]
	started := o.key == webKey && hasKey && !w.app.Operation.Selective && !w.app.Operation.ApplyOnly
	w.live[o.key], w.inUse, w.savedNamespace = o, w.inUse || started, nil
}

// remove is a sync's deletion in the destination.
func (w *world) remove(key manifest.Key) {
	if old, exists := w.live[key]; exists && w.isProtected(old) {
		w.breaks("Secret %s was deleted", key.Name)
	}
	delete(w.live, key)
}

// runJob reports whether a hook succeeds.
func (w *world) runJob(name string) bool {
	installOnly := name == "setup" || name == "admin"
	if installOnly && w.installed && !w.reinstallAsked {
		w.breaks("the install's Job %s ran again", name)
	}
	w.ran = append(w.ran, name)
	pre := name == "setup" || name == "migrate"
	fails := map[bool]fault{true: preHookFails, false: postHookFails}[pre] == w.op.commit.fault
	if name == "admin" && !fails {
		w.adminRan = true
	}
	return !fails
}

// syncSucceeded is told of a sync that has run its hooks.
func (w *world) syncSucceeded() {
	ranInstall := w.inUse
	if w.plugin.chart.admin {
		ranInstall = w.adminRan && w.begun
	}
	w.installed, w.unlatched, w.deployedByThis = w.installed || ranInstall, false, true
	if w.op.parameters == w.head.parameters {
		w.reinstallAsked = false
	}
}

func (w *world) releaseEnded() {
	w.promises = promises{reinstallAsked: w.reinstallAsked, mayOweHooks: w.mayOweHooks, bornAt: len(w.commits), broken: w.broken}
}

func (w *world) memoryLost() { w.mayOweHooks, w.deployedByThis = true, false }

func (w *world) storeForgot() {
	w.memoryLost()
	w.keptIsKnown, w.events = false, nil
}

// converge does what a person would on the day after: mends what is broken, commits, and follows each message.
func (w *world) converge() {
	w.do("watch starts", (*world).startWatch)
	if w.app.Requested != nil {
		w.do("step", (*world).step)
	}
	if w.app.Requested != nil {
		w.do("terminate", (*world).terminate)
	}
	w.do("commit", func(w *world) { w.commit(sound) })
	const rounds = 5
	for range rounds {
		w.now = w.now.Add(time.Minute)
		for range 2 {
			w.do("hard refresh", func(w *world) { w.watch(); clear(w.cache); w.compare() })
		}
		if w.refusal != nil {
			w.do("follow the refusal", (*world).followRefusal)
			continue
		}
		w.do("sync", func(w *world) { w.request(argo.Request{}, w.head) })
		for w.app.Requested != nil {
			w.do("step", (*world).step)
		}
		if w.isDeployed() {
			return
		}
	}
	w.breaks("no good sync, with every hook that is owed, after %d rounds", rounds)
}

func (w *world) followRefusal() {
	switch text := w.refusal.Error(); {
	case strings.Contains(text, "adopt") && w.anythingRuns():
		w.adopt()
	case strings.Contains(text, "reinstall to a new value"):
		w.askForReinstall()
	case strings.Contains(text, "rerun to a new value"):
		w.head.parameters.rerun, w.reinstallAsked = fmt.Sprint(w.now.Unix()), true
		w.write(true)
	}
}

func (w *world) isDeployed() bool {
	upToDate := w.app.Operation.Phase == "Succeeded" && w.live[webKey].value == fmt.Sprint(w.head.commit.tag)
	canBeKnown := !w.mayOweHooks && !w.noHistory
	owesHooks := w.plugin.chart.admin && !w.adminRan && !w.installed && canBeKnown
	return upToDate && !owesHooks
}

// sequence is one run of the model.
type sequence struct {
	seed    uint64
	noLatch bool
	// moves are chosen at random while they are nil.
	moves []move
	trace *strings.Builder
}

// play returns the promise that the sequence breaks, or "".
func (s *sequence) play() string {
	w := randomWorld(s.seed)
	w.plugin.noLatch, w.trace = s.noLatch, s.trace
	w.logf("Argo CD %s, %+v, prune %t, no history %t, running %t", w.argo, w.plugin.chart, w.prune, w.noHistory, w.installed)
	if w.unlatched {
		// A release from elsewhere has no latch until its first sync, so that is done as the manual says.
		w.converge()
	}
	for _, m := range s.moves {
		w.make(m)
	}
	if s.moves == nil {
		rng := rand.New(rand.NewPCG(s.seed, 1))
		for range modelSteps {
			s.moves = append(s.moves, w.pick(rng))
			w.make(s.moves[len(s.moves)-1])
		}
	}
	if w.broken == "" {
		w.source.Seed(s.seed, 2)
		w.converge()
	}
	return w.broken
}

// explain leaves out each move that the failure does not need, and tells the rest.
func (s sequence) explain() string {
	kind := kindOf(s.play())
	for before := 0; before != len(s.moves); {
		before = len(s.moves)
		for _, width := range []int{12, 8, 5, 3, 2, 1} {
			for i := len(s.moves) - width; i >= 0; i-- {
				shorter := s
				shorter.moves = slices.Delete(slices.Clone(s.moves), i, min(i+width, len(s.moves)))
				if kindOf(shorter.play()) == kind {
					s, i = shorter, min(i, len(shorter.moves))
				}
			}
		}
	}
	s.trace = &strings.Builder{}
	s.play()
	return s.trace.String()
}

// kindOf leaves the values out of a broken promise.
func kindOf(broken string) string {
	kind, _, _ := strings.Cut(broken, " from ")
	return kind
}

func TestModel(t *testing.T) {
	kinds, shown := map[string]int{}, false
	for seed := *modelFirst; seed < *modelFirst+*modelSequences; seed++ {
		s := sequence{seed: seed}
		broken := s.play()
		if broken == "" {
			continue
		}
		kind := kindOf(broken)
		kinds[kind]++
		if kinds[kind] <= 5 {
			t.Errorf("seed %d: %s", seed, broken)
		}
		if !shown {
			t.Log(s.explain())
			shown = true
		}
	}
	t.Logf("%d sequences; broken promises: %v", *modelSequences, kinds)
}

func TestModelFailsWithoutTheLatch(t *testing.T) {
	for seed := range uint64(300) {
		s := sequence{seed: seed, noLatch: true}
		if broken := s.play(); strings.Contains(broken, "changed") {
			t.Logf("seed %d: %s", seed, broken)
			return
		}
	}
	t.Fatal("no generated value changed, so the model does not test the latch")
}
