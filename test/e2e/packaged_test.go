//go:build e2e

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

// TestPackaged runs the plugin's containers and the sequence Job from the built
// image, with the command, variables, mounts, user and read-only root of their pods.
func TestPackaged(t *testing.T) {
	t.Run("from the checkout as the image's user", func(t *testing.T) {
		runFromImage(t, "checkout", "")
		app, installed := installVault(t)
		app.commitValues("version: 2")
		must(t, app.deploy())
		app.wantRan("migrate")
		app.wantLeft(installed, upgradedVault)
		wantText(t, shared.watch.output(), "msg=evicted application="+app.name)
		eventually(t, func() error { return doctorPasses("watch") })
	})

	t.Run("from the archive as an assigned user", func(t *testing.T) {
		runFromImage(t, "archive", "1000680000")
		app, outcome := halfWay(t)
		wantEqual(t, "the sequence's program", app.journal.sequences()[0].cmd.Args[0], "bwrap")
		app.journal.signal("test")
		must(t, outcome())
		app.wantRan("first second third")
		wantText(t, shared.watch.output(), "msg=evicted application="+app.name)
	})
}

// wantOpenToAnyUser checks what bubblewrap cannot: whatever its ID, a container of the suite owns the image's files.
func wantOpenToAnyUser(t *testing.T, built *image) {
	must(t, fs.WalkDir(os.DirFS(built.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		const readAndRun = 0o5
		if owner, others := info.Mode()>>6&readAndRun, info.Mode()&readAndRun; owner != others {
			t.Errorf("/%s has mode %s", name, info.Mode())
		}
		return nil
	}))
}

// runFromImage puts containers in place of the suite's sidecar and watch, until the test ends.
func runFromImage(t *testing.T, source, assignedUser string) {
	t.Helper()
	built, err := loadImage(source)
	must(t, err)
	wantOpenToAnyUser(t, built)
	runtime := containerRuntime{cluster: shared, image: built, assignedUser: assignedUser}
	pod := shared.repoServerPod
	sidecar, sidecarErr := containerOf(pod, pluginName)
	watch, watchErr := containerOf(pod, watchName)
	must(t, errors.Join(sidecarErr, watchErr))
	sidecarCommand, sidecarErr := runtime.command(pod, sidecar)
	watchCommand, watchErr := runtime.command(pod, watch)
	must(t, errors.Join(sidecarErr, watchErr))

	shared.sidecar.kill()
	shared.watch.kill()
	shared.nodes.runtime.Store(&runtime)
	t.Cleanup(func() {
		shared.nodes.runtime.Store(nil)
		shared.sidecar.kill()
		must(t, errors.Join(shared.startSidecar(), shared.restartWatch()))
	})
	must(t, shared.serveSidecar(sidecarCommand))

	probe := watch.LivenessProbe.HTTPGet
	wantEqual(t, "the port that is probed", probe.Port.String(), watch.Ports[0].Name)
	container, err := shared.serve("packaged-watch", watchCommand, func() error {
		_, err := fetch(port(watch.Ports[0].ContainerPort), probe.Path)
		return err
	})
	must(t, err)
	shared.watch = container
}
