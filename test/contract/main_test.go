package contract

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/sirupsen/logrus"
)

const root = "../.."

func TestMain(m *testing.M) {
	logrus.SetLevel(logrus.FatalLevel)
	code, err := withBinary(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// withBinary builds the plugin and puts it on PATH, where plugin.yaml finds it.
func withBinary(run func() int) (int, error) {
	dir, err := os.MkdirTemp("", "contract")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "-C", root, "build", "-o", dir, "./cmd/argocd-helm-lifecycle").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building the plugin: %w\n%s", err, out)
	}
	if err := os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return 0, err
	}
	return run(), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
