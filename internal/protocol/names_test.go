package protocol

import "testing"

// These names are in users' clusters.
func TestAttemptAndLatchNamesAreFrozen(t *testing.T) {
	record := Record{Number: 2, Operation: Install, Inputs: Inputs{Digest: "d1"}, Life: "11", Basis: "ba"}
	for name, want := range map[string]Attempt{
		"helm-lifecycle-sync.a.b.2.install.d1-11-ba":          {Record: record},
		"helm-lifecycle-sync.a.b.2.install.d1-11-ba.resume-3": {Record: record, Course: ResumedInstall, Count: 3},
	} {
		if got, ok := ParseAttempt("a.b", name); !ok || got != want || want.Name("a.b") != name {
			t.Errorf("%s gives %+v", name, got)
		}
		if _, ok := ParseAttempt("a", name); ok {
			t.Errorf("%s is taken for another release's", name)
		}
	}
	for stem, want := range map[string]Latch{"helm-lifecycle-latch.a.b.0": {}, "helm-lifecycle-latch.a.b.3-ee": {Reinstall: "ee", Count: 3}} {
		const advice = ".hard-refresh-and-sync-again-or-run-adopt"
		installed, tried := want.Names("a.b")
		if installed != stem+".already-installed"+advice || tried != stem+".already-tried"+advice {
			t.Errorf("%+v is named %s and %s", want, installed, tried)
		}
		if got, ok := ParseLatch("a.b", tried); !ok || got != want {
			t.Errorf("%s gives %+v", tried, got)
		}
	}
}
