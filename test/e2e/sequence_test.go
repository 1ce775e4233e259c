//go:build e2e

package e2e

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// halfWay starts the install of the chain chart, and returns while its second Job runs.
func halfWay(t *testing.T) (app *application, outcome func() error) {
	t.Helper()
	app = releaseOf(t, "chain").application(nil)
	app.save()
	must(t, app.refresh("normal"))
	outcome = app.startSync()
	app.waitForStart("second")
	wantEqual(t, "the number of sequence processes", len(app.journal.sequences()), 1)
	return app, outcome
}

func TestSequenceKilled(t *testing.T) {
	t.Parallel()
	app, outcome := halfWay(t)

	app.journal.sequences()[0].kill()
	eventually(t, func() error {
		if started := app.journal.sequences(); len(started) < 2 || started[1].output() == "" {
			return errors.New("sequence has not started again")
		}
		return nil
	})
	app.journal.signal("test")

	must(t, outcome())
	app.wantRan("first second third")
}

func TestSequenceEvictedAsAHookEnds(t *testing.T) {
	t.Parallel()
	app, outcome := halfWay(t)

	pods := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=helm-lifecycle-sequence"}
	must(t, shared.api.CoreV1().Pods(app.namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, pods))
	eventually(t, func() error {
		if !app.journal.sequences()[0].hasExited() {
			return errors.New("sequence is still running")
		}
		return nil
	})
	app.journal.signal("test")

	must(t, outcome())
	app.wantRan("first second third")
}

func TestSequenceIsAdmittedUnderRestrictedPodSecurity(t *testing.T) {
	t.Parallel()
	app, outcome := halfWay(t)

	const careless = `{apiVersion: v1, kind: Pod, metadata: {name: careless}, spec: {containers: [{name: main, image: script.invalid/script}]}}`
	wantError(t, shared.api.apply(app.namespace, careless), `violates PodSecurity "restricted`)

	app.journal.signal("test")
	must(t, outcome())
}
