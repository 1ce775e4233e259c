package store

import (
	"fmt"
	"testing"
)

func TestTheDeployedChartOutlastsManyPreviews(t *testing.T) {
	var state State
	state.NoteChart("deployed", "shop-1")
	state.Ledger.Applied.Number, state.Ledger.Applied.Digest = 1, "deployed"
	for n := range 50 {
		state.NoteChart(fmt.Sprint("preview", n), "shop-2")
	}
	if state.Chart("deployed") != "shop-1" || state.Chart("preview49") != "shop-2" || len(state.Charts) != maxCharts+1 {
		t.Errorf("got %v", state.Charts)
	}
}
