package revision

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

// TestTransitions spells the table out: for each fact, the state that it leads to from each of States.
// A dash is no change. The ledger of a Lost or Deleted release was Installed before.
func TestTransitions(t *testing.T) {
	want := map[fact]string{
		//                    New Installing Installed Foreign Lost Deleted
		installStarted:     "[- - - New New New]",
		reinstallStarted:   "[- New New New New New]",
		resourcesApplied:   "[Installing - - - - -]",
		installFinished:    "[Installed Installed - - - -]",
		endNotSeen:         "[Installed Installed - - - -]",
		upgradeStarted:     "[Foreign Foreign - - - -]",
		upgradeApplied:     "[Installed Installed - Installed - -]",
		seenDeployed:       "[Installed Installed - Installed - -]",
		seenOccupied:       "[Foreign - - - - -]",
		latchFound:         "[Foreign Foreign - - Foreign Foreign]",
		latchAlone:         "[Foreign Foreign - - Foreign Foreign]",
		syncedNatively:     "[Foreign Foreign Foreign - Foreign Foreign]",
		leftByOtherProject: "[Foreign - - - - -]",
		seenGone:           "[Lost Lost Lost Lost - -]",
		sourceRemoved:      "[Lost Lost Lost - - -]",
		applicationDeleted: "[Deleted Deleted Deleted Deleted Deleted -]",
		seenAgain:          "[- - - - Installed Installed]",
		staleSync:          "[- - - - - Lost]",
		adopted:            "[Installed - - Installed Installed Installed]",
	}
	for _, row := range transitions {
		if want[row.fact] == "" || row.reason == "" {
			t.Errorf("%s lacks a line here, or a reason", row.fact)
		}
	}
	for f, line := range want {
		var got []State
		for _, from := range States {
			l := Ledger{Standing: Standing{State: from}}.open()
			if l.gone() {
				l.Suspended = &Suspended{Standing: Standing{State: Installed}}
			}
			l.apply(f)
			if l.State == from {
				l.State = "-"
			}
			got = append(got, l.State)
		}
		if fmt.Sprint(got) != line {
			t.Errorf("%s leads to %v, want %s", f, got, line)
		}
	}
}

func TestLedgersOfFormat1OpenAsTheRightState(t *testing.T) {
	const (
		first   = `"1.install.d1-11-ba"`
		second  = `"2.upgrade.d2-11-ba"`
		adopted = `"4.adopted.d3-11-ba"`
		done    = `"installed": true, "seenLive": true, "uses": [{"record": ` + first + `, "done": true}], "last": ` + first + `, "synced": ` + first + `, "applied": ` + first
	)
	for _, test := range []struct {
		name, fields string
		state        State
		next         Operation
	}{
		{"only previewed", `"uid": "u"`, New, Install},
		{"failed before its resources", `"uses": [{"record": ` + first + `}], "last": ` + first, New, Install},
		{"failed in a post hook", `"seenLive": true, "uses": [{"record": ` + first + `}], "last": ` + first, Installing, Install},
		{"installed", done, Installed, Upgrade},
		{"moved from source.helm", `"installed": true`, Foreign, Upgrade},
		{"moved, and failed before its resources", `"installed": true, "uses": [{"record": ` + second + `}], "last": ` + second, Foreign, Upgrade},
		{"adopted", `"installed": true, "uses": [{"record": ` + adopted + `, "done": true}], "last": ` + adopted + `, "synced": ` + adopted + `, "applied": ` + adopted, Installed, Upgrade},
		{"lost", done + `, "vacancy": {"floor": 1}`, Lost, Install},
		{"deleted", done + `, "ended": true`, Deleted, Install},
	} {
		var l Ledger
		if err := json.Unmarshal([]byte(`{"life": "11", `+test.fields+`}`), &l); err != nil {
			t.Fatal(err)
		}
		d, err := l.Decide(Status{}, Question{Inputs: Inputs{Digest: "ff"}})
		if got := l.Current().State; got != test.state || d.Event != test.next || err != nil {
			t.Errorf("%s: %s, then %s (%v), want %s, then %s", test.name, got, d.Event, err, test.state, test.next)
		}
		if !slices.Contains(States, d.Standing.State) || d.Reason == "" {
			t.Errorf("%s: the decision has no state or no reason: %+v", test.name, d.Standing)
		}
	}
}
