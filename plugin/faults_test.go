package plugin

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/revision"
)

// These tests tell one bad day each, in the world of the model and under its promises, on each version of Argo CD.

type story struct {
	*world
	t *testing.T
}

var fullChart = modelChart{key: true, password: true, kept: true, setup: true, admin: true, migrate: true, smoke: true}

func tell(t *testing.T, chart modelChart, tale func(story)) {
	t.Helper()
	for _, version := range []argoVersion{argo212, argo31, argo34} {
		t.Run(string(version), func(t *testing.T) {
			w := blankWorld(0)
			w.argo, w.prune, w.plugin.chart, w.plugin.encodes, w.trace = version, true, chart, true, &strings.Builder{}
			defer func() {
				if t.Failed() {
					t.Log(w.trace)
				}
			}()
			tale(story{w, t})
			w.converge()
			equal(t, w.broken, "")
		})
	}
}

func (s story) refresh() {
	s.do("compare", (*world).compare)
	s.watch()
}

func (s story) begin() {
	s.refresh()
	s.do("sync", func(w *world) { w.request(argo.Request{}, w.head) })
}

// stepUntil also stops when the sync ends.
func (s story) stepUntil(reached func() bool) {
	for s.app.Requested != nil && !reached() {
		s.do("step", (*world).step)
		s.watch()
	}
}

func (s story) finish(phase string) {
	s.t.Helper()
	s.stepUntil(func() bool { return false })
	equal(s.t, s.app.Operation.Phase, phase)
	s.refresh()
}

func (s story) sync(phase string) {
	s.t.Helper()
	s.begin()
	s.finish(phase)
}

func (s story) secret(name string) string {
	return s.live[manifest.Key{Kind: "Secret", Namespace: home, Name: name}].value
}

func (s story) wantState(want revision.State) {
	s.t.Helper()
	equal(s.t, s.plugin.state.Ledger.Current().State, want)
}

// wantRan takes the Jobs since the last call.
func (s story) wantRan(want string) {
	s.t.Helper()
	equal(s.t, strings.Join(s.ran, " "), want)
	s.ran = nil
}

func (s story) wantRefusal(want error) {
	s.t.Helper()
	s.refresh()
	s.refresh()
	if !errors.Is(s.refusal, want) || !strings.Contains(s.refusal.Error(), "adopt") {
		s.t.Fatalf("got %v, want %v and the way out", s.refusal, want)
	}
}

func (s story) install() {
	s.t.Helper()
	s.sync("Succeeded")
	s.ran = nil
}

func TestTheLatchStopsAnInstallFromTheCache(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.refresh()
		s.stopWatch()
		s.install()
		for range 3 {
			s.sync("Failed")
		}
		s.wantRan("")
		s.startWatch()
		s.watch()
		s.sync("Succeeded")
		s.wantRan("migrate smoke")
	})
}

func TestAChartWithNothingToLosePaysNoWave(t *testing.T) {
	tell(t, modelChart{}, func(s story) {
		tasks, err := s.manifests(s.head)
		must(s.t, err)
		equal(s.t, slices.ContainsFunc(tasks, func(t task) bool { return t.hook }), false)
	})
}

func TestAFailedInstallKeepsWhatItMade(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.commit(postHookFails)
		s.sync("Failed")
		s.wantRan("setup admin")
		s.wantState(revision.Installing)
		s.commit(sound)
		s.sync("Succeeded")
		s.wantRan("admin smoke")
	})
}

func TestAnInstallThatFailsEarlyKeepsItsKeyToo(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.commit(preHookFails)
		s.sync("Failed")
		key := s.secret("key")
		s.commit(sound)
		s.sync("Succeeded")
		s.wantRan("setup setup admin smoke")
		equal(s.t, s.secret("key"), key)
	})
}

func TestResultsThatWereNeverSaved(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.begin()
		s.stepUntil(func() bool { return s.secret("password") != "" })
		s.do("terminate", (*world).terminate)
		s.commit(sound)
	})
}

func TestAFailedSyncThatAnotherHasErased(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.commit(postHookFails)
		s.refresh()
		s.stopWatch()
		s.sync("Failed")
		s.sync("Failed")
	})
}

func TestALiveRecordIsNoFinishedSync(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		deployed := s.plugin.state.Ledger.Synced
		s.commit(postHookFails)
		s.begin()
		s.stepUntil(func() bool { return s.live[webKey].value == "2" })
		s.refresh() // the record is listed before the results are
		s.finish("Failed")
		equal(s.t, s.plugin.state.Ledger.Synced, deployed)
	})
}

func TestAnEvictionInMidInstallChangesNoHook(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.begin()
		s.stepUntil(func() bool {
			clear(s.cache)
			s.refresh()
			return false
		})
		s.wantRan("setup admin smoke")
	})
}

func TestAnotherTrackingMethodIsNoLoss(t *testing.T) {
	for _, chart := range []modelChart{fullChart, {migrate: true}} {
		tell(t, chart, func(s story) {
			s.install()
			s.changeTracking()
			s.commit(sound)
			s.now = s.now.Add(time.Hour)
			s.refresh()
			s.wantState(revision.Installed)
		})
	}
}

func TestALostNamespaceIsInstalledAgainWithItsKey(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		key := s.secret("key")
		clear(s.live)
		s.releaseEnded()
		s.refresh()
		s.wantState(revision.Lost)
		s.sync("Succeeded")
		s.wantRan("setup admin smoke")
		equal(s.t, s.secret("key"), key)
	})
}

func TestOldValuesOfReinstallAndRerunAskForNothing(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.head.parameters = parameters{rerun: "last year", reinstall: "last year"}
		s.install()
		s.loseStore()
		s.commit(sound)
		s.wantRefusal(protocol.ErrNotStored)
		s.adopt()
		s.sync("Succeeded")
		s.wantRan("migrate smoke")
	})
}

func TestANewValueOfReinstallMakesNewKeys(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		key, password := s.secret("key"), s.secret("password")
		s.askForReinstall()
		s.sync("Succeeded")
		s.wantRan("setup admin smoke")
		equal(s.t, s.secret("key") == key, false)
		equal(s.t, s.secret("password"), password)
	})
}

func TestAnOlderStatusOverwritesNothing(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.refresh()
		empty := s.report()
		s.install()
		s.plugin.observe(empty)
		s.wantState(revision.Installed)
	})
}

func TestLookupsRememberForManyRevisions(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		for range 120 {
			s.commit(sound)
			s.sync("Succeeded")
			// Only the entries in use are sure to outlast trimming.
			for record := range s.plugin.entries {
				if !slices.Contains(s.plugin.state.Ledger.InUse(), record) {
					delete(s.plugin.entries, record)
				}
			}
			clear(s.cache)
		}
		equal(s.t, len(s.plugin.entries), 1)
	})
}

func TestADeletionThatDeletedNothing(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		s.delete(false)
		s.watch()
		s.wantState(revision.Deleted)
		s.refresh()
		s.sync("Succeeded")
		s.wantRan("migrate smoke")
	})
}

func TestAKeptSecretOutlivesItsApplication(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		key := s.secret("key")
		s.delete(true)
		s.watch()
		s.sync("Succeeded")
		s.wantRan("setup admin smoke")
		equal(s.t, s.secret("key") == key, false)
	})
}

func TestAReleaseFromElsewhereNeedsAdopt(t *testing.T) {
	for native, want := range map[bool]error{true: protocol.ErrUnseen, false: protocol.ErrForeign} {
		tell(t, fullChart, func(s story) {
			s.runElsewhere(native)
			s.wantRefusal(want)
		})
	}
}

func TestStoreAndApplicationAreLost(t *testing.T) {
	tell(t, fullChart, func(s story) {
		s.install()
		s.stopWatch()
		s.loseStore()
		s.rename()
		s.sync("Failed")
		s.wantRan("")
	})
}
