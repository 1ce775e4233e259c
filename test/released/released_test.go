// Package released holds the project to the Go names that its releases have exported.
package released

import (
	"os"
	"os/exec"
	"testing"
)

// TestReleasedNamesCompile builds one program for each release.
func TestReleasedNamesCompile(t *testing.T) {
	programs, err := os.ReadDir("testdata")
	if err != nil || len(programs) == 0 {
		t.Fatalf("found %d programs: %v", len(programs), err)
	}
	for _, program := range programs {
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "./testdata/"+program.Name()).CombinedOutput(); err != nil {
			t.Errorf("a name of %s is gone or has changed; keep it, as an alias if it has moved: %v\n%s", program.Name(), err, output)
		}
	}
}
