//go:build e2e

package e2e

import (
	"sync"
	"testing"
)

// TestLatchStopsACachedInstall has Argo CD serve the install's manifests to later syncs, as it does while watch is down.
func TestLatchStopsACachedInstall(t *testing.T) {
	shared.watch.kill()
	restart := sync.OnceValue(func() error { return shared.startWatch() })
	t.Cleanup(func() { must(t, restart()) })
	app, installed := installVault(t)

	// The first failure deletes one ConfigMap of the latch, and the second meets the other.
	for range 2 {
		wantError(t, app.sync(), "hard-refresh-and-sync-again-or-run-adopt")
	}
	app.wantRan("")
	app.wantLeft(installed, untouchedVault)

	must(t, app.refresh("hard"))
	app.wantRepeatedSyncToKeepVault(installed)
}

func TestFailedInstallKeepsWhatItMade(t *testing.T) {
	t.Parallel()
	app := releaseOf(t, "vault").application(nil)
	app.commitValues("seed: fail")
	wantError(t, app.deploy(), "seed")
	app.wantRan("seed!")
	failed := app.snapshot()

	app.commitValues("version: 2")
	must(t, app.deploy())

	app.wantRan("seed")
	app.wantLeft(failed, inventory{"Secret/key": "kept", "Secret/database": "kept"})
}

func TestRenamedApplication(t *testing.T) {
	t.Parallel()
	old, installed := installVault(t)
	old.commitValues("version: 2")
	app := old.applicationAt(argoNamespace, old.name+"-renamed", nil)
	wantError(t, app.deploy(), "another Application has this release", old.name)

	old.orphan()
	must(t, app.refresh("hard"))
	must(t, app.sync())

	app.wantRan("migrate")
	app.wantLeft(installed, upgradedVault)
}

func TestHelmReleaseWithoutAdopt(t *testing.T) {
	t.Parallel()
	app := releaseOf(t, "vault").application(nil)
	must(t, helmRelease{release: app.release}.deploy())
	app.wantRan("seed")
	installed := app.snapshot()

	wantError(t, app.deploy(), "adopt "+app.name)
	app.wantLeft(installed, untouchedVault)

	_, err := shared.product("adopt", app.name)
	must(t, err)
	must(t, app.deploy())
	app.wantRan("migrate")
	app.wantLeft(installed, upgradedVault)
}
