package application

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// With retry.refresh, Argo CD 3.2 and later leave the first commit in the request, and sync a newer one.
func TestARunningSyncIsKnownByTheCommitOfItsResult(t *testing.T) {
	first, newer := strings.Repeat("a", 40), strings.Repeat("b", 40)
	var app Application
	err := yaml.Unmarshal([]byte(`
operation: {sync: {revision: `+first+`}}
status:
  operationState: {phase: Running, operation: {sync: {revision: `+first+`}}, syncResult: {revision: `+newer+`}}`), &app)
	if got := app.Status("shop").Commits; err != nil || !slices.Equal(got, []string{newer}) {
		t.Errorf("got %v and %v", got, err)
	}
}
