//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"
)

const caseSection = "case"

// testCase is the section "case" of a file under testdata/cases. See doc.go.
type testCase struct {
	Parameters parameters `json:"parameters"`
	NoHelm     string     `json:"noHelm"`
	Alone      string     `json:"alone"`
	Steps      []step     `json:"steps"`
}

type step struct {
	Do      string          `json:"do"`
	Values  json.RawMessage `json:"values"`
	Fails   string          `json:"fails"`
	Ran     string          `json:"ran"`
	Left    inventory       `json:"left"`
	Differs inventory       `json:"differs"`
}

// deployer is the Helm CLI or Argo CD.
type deployer interface {
	deploy() error
	uninstall() error
}

func TestCases(t *testing.T) {
	t.Parallel()
	playCases(t, false)
}

func TestCasesAlone(t *testing.T) { playCases(t, true) }

func playCases(t *testing.T, alone bool) {
	files, err := filepath.Glob(filepath.Join("testdata", "cases", "*.txtar"))
	must(t, err)
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		archive, c := readCase(t, file)
		if alone != (c.Alone != "") {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			if !alone {
				t.Parallel()
			}
			if c.runsPreDeleteHooks(archive) {
				needsArgoCD(t, preDeleteSince, "pre-delete hooks")
			}
			var oracle []inventory
			if c.NoHelm == "" && !t.Run("helm", func(t *testing.T) { oracle = c.playHelm(newRelease(t, archive)) }) {
				return
			}
			t.Run("argocd", func(t *testing.T) { c.playArgoCD(newRelease(t, archive), oracle) })
		})
	}
}

func readCase(t *testing.T, file string) (*txtar.Archive, testCase) {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	must(t, err)
	var c testCase
	if i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == caseSection }); i >= 0 {
		must(t, yaml.UnmarshalStrict(archive.Files[i].Data, &c))
	}
	if len(c.Steps) == 0 {
		t.Fatalf("%s needs a section %q with steps", file, caseSection)
	}
	return archive, c
}

func (c testCase) runsPreDeleteHooks(archive *txtar.Archive) bool {
	deletes := slices.ContainsFunc(c.Steps, func(s step) bool { return s.Do == "delete" })
	return deletes && slices.ContainsFunc(archive.Files, func(f txtar.File) bool { return strings.Contains(string(f.Data), "pre-delete") })
}

// playHelm returns what Helm left after each step.
func (c testCase) playHelm(r *release) []inventory {
	var oracle []inventory
	for i, s := range c.Steps {
		before := s.play(i, r, helmRelease{r, c.Parameters})
		oracle = append(oracle, r.snapshot().since(before))
	}
	return oracle
}

func (c testCase) playArgoCD(r *release, oracle []inventory) {
	app := r.application(c.Parameters)
	for i, s := range c.Steps {
		before := s.play(i, r, app)
		if s.Do == "deploy" && s.Fails == "" {
			app.wantSynced()
		}
		if oracle == nil {
			continue
		}
		want := maps.Clone(oracle[i])
		for id, state := range s.Differs {
			if want.has(inventory{id: state}) == nil {
				r.t.Fatalf("%s is listed as a difference, but Helm also leaves it %s", id, state)
			}
			want[id] = state
		}
		if err := poll(func() error { return r.snapshot().since(before).equals(want) }); err != nil {
			r.t.Fatalf("Argo CD did not leave what Helm did:\n%v", err)
		}
	}
}

// play takes the step, checks what it states, and returns the objects as they were before it.
func (s step) play(index int, r *release, tool deployer) snapshot {
	t, before := r.t, r.snapshot()
	t.Logf("step %d: %s %s", index+1, s.Do, s.Values)
	if s.Values != nil {
		r.commitValues(string(s.Values))
	}
	if err := s.act(tool); s.Fails == "" {
		must(t, err)
	} else {
		wantError(t, err, s.Fails)
	}
	r.wantRan(s.Ran)
	r.wantLeft(before, s.Left)
	return before
}

func (s step) act(tool deployer) error {
	switch s.Do {
	case "deploy":
		return tool.deploy()
	case "delete":
		return tool.uninstall()
	case "refresh":
		if app, ok := tool.(*application); ok {
			app.commit()
			app.wantUndisturbed()
		}
		return nil
	default:
		return fmt.Errorf("do is %q, want deploy, delete or refresh", s.Do)
	}
}
