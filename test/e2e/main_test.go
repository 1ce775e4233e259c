//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"argocd-helm-lifecycle/test/e2e/conda"
)

// shared is the one cluster of the suite. A test that disturbs it does not
// call t.Parallel, and so has it to itself.
var shared *cluster

func TestMain(m *testing.M) {
	// Tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	flag.Parse()
	code, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(m *testing.M) (int, error) {
	if flag.Lookup("test.list").Value.String() != "" {
		return m.Run(), nil
	}
	tools, err := findTools()
	if err != nil {
		return 0, err
	}
	if flag.Lookup("test.bench").Value.String() != "" {
		benchTools.bin, err = conda.Install(benchPackages, []string{"helm", "time"})
		if err != nil {
			return 0, err
		}
	}
	if !isolated() {
		return rerunIsolated()
	}
	if err := errors.Join(raiseLoopback(), mountProc()); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "e2e-")
	if err != nil {
		return 0, err
	}
	shared = &cluster{dir: dir, tools: tools}
	code := 1
	err = shared.start()
	if err == nil {
		code = m.Run()
	}
	shared.stop()
	fmt.Println("e2e: workarounds for Argo CD:", workarounds.Load())
	if code != 0 || os.Getenv("E2E_KEEP") != "" {
		fmt.Println("logs and repositories are kept in", dir)
		return code, err
	}
	return code, errors.Join(err, os.RemoveAll(dir))
}
