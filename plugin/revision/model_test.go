package revision_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
)

// world joins the controller to Git, Argo CD's cache, generate and watch, and keeps the truth to hold them to.
type world struct {
	controller
	random *rand.Rand
	log    []string

	head    string
	digests map[string]string
	cache   map[string]answer
	app     *application.Application
	ledger  *revision.Ledger
	marks   application.Marks
	verdict string
	// blind is set while watch does not fold; missed from then on.
	blind, missed bool

	installed bool
	numbers   map[int]revision.Inputs
	// settled is what the last sync deployed, if it succeeded and nothing has been lost since.
	settled revision.Record
	fault   error
}

func TestRandomHistories(t *testing.T) {
	const shards, histories, events = 4, 500, 25
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(histories) {
				w := newWorld(rand.New(rand.NewPCG(shard, seed)))
				for n := 0; n < events && w.fault == nil; n++ {
					w.happen()
				}
				if w.fault != nil {
					t.Fatalf("seed %d: %v\n%s", seed, w.fault, strings.Join(w.log, "\n"))
				}
			}
		})
	}
}

func newWorld(random *rand.Rand) *world {
	w := &world{random: random, digests: map[string]string{}, cache: map[string]answer{}, numbers: map[int]revision.Inputs{}}
	w.now, w.argo2, w.prune = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), w.chance(2), !w.chance(4)
	w.historyLimit = []int{0, 1, 10, 10}[random.IntN(4)]
	w.note("argo2 %t, prune %t, history %d", w.argo2, w.prune, w.historyLimit)
	w.commit("a")
	w.remake()
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *world) check(holds bool, format string, args ...any) {
	if !holds && w.fault == nil {
		w.fault = fmt.Errorf(format, args...)
	}
}

func (w *world) happen() {
	switch n := w.random.IntN(100); {
	case n < 12:
		w.commit([]string{"a", "b", "c", "d", w.digests[w.head], ""}[w.random.IntN(6)])
		w.refresh()
	case n < 20:
		w.note("the cache is lost")
		clear(w.cache)
		w.refresh()
	case n < 23:
		w.note("a diff of an unmerged commit")
		head := w.head
		w.commit("e")
		w.generate(w.head)
		w.head = head
	case w.operation.running():
		w.advance()
	case n < 85:
		w.start([]syncKind{full, full, full, full, full, dryRun, selective, applyOnly, rollback}[w.random.IntN(9)])
	default:
		w.mishap()
	}
}

func (w *world) mishap() {
	switch w.random.IntN(5) {
	case 0:
		w.note("an outage")
		w.compareInOutage(w.head)
		w.publish()
	case 1:
		// A loss shows only beside manifests to compare with.
		if w.digests[w.head] == "" {
			return
		}
		w.note("the namespace is lost")
		w.namespace, w.installed, w.settled = namespace{}, false, revision.Record{}
	case 2:
		w.note("the Application is made again over its resources")
		if !w.blind {
			w.remake()
		}
	case 3:
		w.note("the Application is deleted with its resources, and made again")
		w.deleting, w.blind = true, false
		w.publish()
		w.namespace, w.installed, w.settled, w.numbers = namespace{}, false, revision.Record{}, map[int]revision.Inputs{}
		w.remake()
	case 4:
		// With neither watch nor history, nothing at all remembers a sync.
		w.blind = !w.blind && w.historyLimit > 0
		w.missed = w.missed || w.blind
		w.note("watch misses events: %t", w.blind)
	}
	w.refresh()
}

func (w *world) remake() {
	w.create()
	w.publish()
	w.refresh()
}

// commit with no digest does not render.
func (w *world) commit(digest string) {
	w.head = fmt.Sprintf("%040x", len(w.digests))
	w.digests[w.head] = digest
	w.note("commit %s: %q", w.head[38:], digest)
}

// publish stores the Application, and does what watch does.
func (w *world) publish() {
	w.app = w.application()
	marks, verdict := w.app.Marks(), w.verdict
	if w.ledger != nil && !w.blind && marks.Facts != w.marks.Facts {
		*w.ledger = w.ledger.Observe(w.app.Status(release))
		verdict = w.ledger.Verdict()
	}
	if marks.Answer != w.marks.Answer || verdict != w.verdict {
		clear(w.cache)
	}
	w.marks, w.verdict = marks, verdict
}

func (w *world) generate(commit string) *answer {
	if cached, found := w.cache[commit]; found {
		return &cached
	}
	if w.ledger == nil {
		w.ledger = new(revision.NewLedger("seed"))
	}
	status := w.app.Status(release)
	if *w.ledger = w.ledger.Observe(status); w.digests[commit] == "" {
		return nil
	}
	d, err := w.ledger.Decide(status, revision.Question{Inputs: revision.Inputs{Digest: w.digests[commit]}, Commit: commit})
	if err != nil {
		w.check(errors.Is(err, revision.ErrInstalling) && w.operation.running(), "%v", err)
		return nil
	}
	w.cache[commit] = answer{d.Record, d.Event}
	return new(w.cache[commit])
}

func (w *world) refresh() {
	target := w.generate(w.head)
	if target != nil && target.record.Digest == w.settled.Digest && !w.operation.running() {
		w.check(target.record == w.settled || w.missed, "with no change in Git, %s became %s", w.settled, target.record)
	}
	w.compare(w.head, target)
	w.publish()
}

func (w *world) start(kind syncKind) {
	commit := w.head
	if kind == rollback && len(w.history) > 0 {
		commit = w.history[w.random.IntN(len(w.history))]["revision"].(string)
	} else if kind == rollback || w.digests[commit] == "" {
		return
	}
	w.note("%s of %s", kind, commit[38:])
	w.operation = &operation{kind: kind, commit: commit, phase: "Running", started: w.tick(), retries: 5 * w.random.IntN(2)}
	w.publish()
	w.advance()
}

// advance takes one step of the operation, for which Argo CD fetches the manifests again.
func (w *world) advance() {
	o := w.operation
	a := w.generate(o.commit)
	if w.check(a != nil, "the running sync cannot render"); a == nil {
		return
	}
	o.first = cmp.Or(o.first, a)
	w.check(*a == *o.first, "the answer changed during the sync, from %v to %v", *o.first, *a)
	hooks := o.kind == full || o.kind == dryRun
	if o.step == 0 {
		o.results = nil
	}
	if o.step++; o.step == 1 && hooks {
		w.runPreHooks(*a)
	} else if o.step <= 2 {
		w.applyResources(*a)
		o.step = 2
	}
	w.note("  step %d with %s, %s", o.step, a.record, a.event)
	if o.kind != dryRun {
		w.settled = revision.Record{}
		inputs, seen := w.numbers[a.record.Number]
		w.check(!seen || inputs == a.record.Inputs || w.missed, "number %d was used for %v and %v", a.record.Number, inputs, a.record.Inputs)
		w.numbers[a.record.Number] = a.record.Inputs
	}
	switch failed := o.kind == full && w.chance(5); {
	case failed && o.retries > 0:
		w.note("  failed, to be retried")
		o.retries, o.step, o.finished = o.retries-1, 0, w.tick()
	case failed:
		w.note("  failed")
		o.phase, o.finished = "Failed", w.tick()
	case o.step == 3:
		w.succeed(*a)
	}
	w.publish()
	if !o.running() || w.chance(2) {
		w.refresh()
	}
}

func (w *world) succeed(a answer) {
	o := w.operation
	if o.kind == full {
		w.check(a.event != revision.Install || !w.installed, "the install hooks ran again")
		// Where it cannot know, the rule takes the side that replaces no key.
		w.check(a.event == revision.Install || w.installed || w.missed, "the install hooks never ran")
		w.installed = w.installed || a.event == revision.Install
	}
	// After a rollback, Git's inputs are a change again.
	if o.kind != dryRun && o.kind != rollback && w.installed {
		w.settled = a.record
	}
	if o.kind != dryRun && o.kind != selective {
		w.addHistory()
		w.publish()
	}
	o.phase, o.finished = "Succeeded", w.tick()
}
