//go:build e2e

package helmcli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestRealChartsRenderAsUnderHelm takes each folder under CHART_CORPUS, with any NAME.values.yaml beside it.
func TestRealChartsRenderAsUnderHelm(t *testing.T) {
	corpus := os.Getenv("CHART_CORPUS")
	if corpus == "" {
		t.Skip("CHART_CORPUS names no folder of charts")
	}
	charts, _ := filepath.Glob(filepath.Join(corpus, "*", "Chart.yaml"))
	if len(charts) == 0 {
		t.Fatalf("%s holds no chart", corpus)
	}
	forEachEngine(t, func(t *testing.T, p pair) {
		for _, chart := range charts {
			dir := filepath.Dir(chart)
			t.Run(filepath.Base(dir), func(t *testing.T) {
				args := []string{"demo", dir, "--namespace", "sales"}
				if _, err := os.Stat(dir + ".values.yaml"); err == nil {
					args = append(args, "--values", dir+".values.yaml")
				}
				p.agreeApartFromChance(t, args)
			})
		}
	})
}

// agreeApartFromChance ignores a field in which Helm differs from itself, such
// as a password. A time of day takes a few tries to do so.
func (p pair) agreeApartFromChance(t *testing.T, args []string) {
	read := func(stream string, err error) map[string]string {
		must(t, err)
		return leaves(t, stream)
	}
	want := read(p.template(args...))
	got := read(p.render(args...))
	suspects := differences(want, got)
	for try := 0; try < 4 && len(suspects) > 0; try++ {
		varying := differences(want, read(p.template(args...)))
		suspects = slices.DeleteFunc(suspects, func(path string) bool { return slices.Contains(varying, path) })
	}
	for _, path := range suspects {
		t.Errorf("%s\nHelm: %s\nours: %s", path, want[path], got[path])
	}
}

func differences(a, b map[string]string) []string {
	paths := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return a[path] == b[path] })
}

// leaves returns every scalar of a stream by its path, which starts with the object's place in the stream.
func leaves(t *testing.T, stream string) map[string]string {
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		found[path] = fmt.Sprintf("%T", value)
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), child)
			}
		default:
			found[path] = fmt.Sprintf("%#v", value)
		}
	}
	for i, line := range slices.Collect(strings.Lines(objects(t, stream))) {
		var object map[string]any
		must(t, json.Unmarshal([]byte(line), &object))
		walk(fmt.Sprintf("object %d, %s: ", i, object["kind"]), object)
	}
	return found
}
