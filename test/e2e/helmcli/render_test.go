//go:build e2e

package helmcli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"testing"

	kyaml "k8s.io/apimachinery/pkg/util/yaml"
)

var seeds = flag.Uint64("seeds", 150, "how many charts to generate for each engine")

// objects returns a stream's objects as Argo CD reads them, one line of JSON each.
func objects(t *testing.T, stream string) string {
	var lines strings.Builder
	decoder := kyaml.NewYAMLToJSONDecoder(strings.NewReader(stream))
	for {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return lines.String()
		}
		must(t, err)
		if object != nil {
			must(t, json.NewEncoder(&lines).Encode(object))
		}
	}
}

// agree reports whether Helm gave a result. Some of its merges depend on the
// order of a Go map, so both sides get several tries to give the same one.
func (p pair) agree(t *testing.T, what string, args ...string) bool {
	t.Helper()
	theirs, ours := map[string]bool{}, map[string]bool{}
	for range 12 {
		want, helmErr := p.template(args...)
		got, err := p.render(args...)
		want, got = fmt.Sprintln(helmErr == nil, objects(t, want)), fmt.Sprintln(err == nil, objects(t, got))
		theirs[want], ours[got] = true, true
		if theirs[got] || ours[want] {
			return helmErr == nil
		}
	}
	t.Errorf("%s differs\nHelm: %v\nours: %v", what, theirs, ours)
	return false
}

// generator draws from so few keys that the layers of values often collide.
type generator struct {
	*rand.Rand
	files map[string]string
}

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g generator) oneIn(n int) bool               { return g.IntN(n) == 0 }

func (g generator) table(depth int) map[string]any {
	table := map[string]any{}
	for range g.IntN(4) {
		value := []any{nil, nil, nil, true, false, g.IntN(9), "text", []any{nil, 1}}[g.IntN(8)]
		if depth > 0 && g.oneIn(2) {
			value = g.table(depth - 1)
		}
		table[g.oneOf("a", "b", "c")] = value
	}
	return table
}

// subchart is a chart as its parent's values know it.
type subchart struct {
	name     string
	children []subchart
}

func (g generator) values(children []subchart) map[string]any {
	values := g.table(2)
	if g.oneIn(2) {
		values["global"] = g.table(2)
	}
	if g.oneIn(3) {
		values["enabled"] = []any{true, true, false, nil}[g.IntN(4)]
	}
	if g.oneIn(4) {
		values["tags"] = map[string]any{"extra": []any{true, false, nil}[g.IntN(3)]}
	}
	if g.oneIn(3) {
		values["exports"] = map[string]any{"data": g.table(2)}
	}
	for _, child := range children {
		switch {
		case g.oneIn(40):
			values[child.name] = nil
		case !g.oneIn(3):
			values[child.name] = g.values(child.children)
		}
	}
	return values
}

func (g generator) chart(dir, name string, depth int) (children []subchart) {
	var dependencies []map[string]any
	for i := range g.IntN(depth + 1) {
		child := fmt.Sprint(name, i)
		grandchildren := g.chart(path.Join(dir, "charts", child), child, depth-1)
		if g.oneIn(6) {
			children = append(children, subchart{child, grandchildren}) // in charts/, and not declared
			continue
		}
		for _, alias := range [][]string{{child}, {child}, {child + "x"}, {child + "x", child + "y"}}[g.IntN(4)] {
			children, dependencies = append(children, subchart{alias, grandchildren}), append(dependencies, g.dependency(child, alias))
		}
	}
	g.files[dir+"/Chart.yaml"] = encode(map[string]any{"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies})
	g.files[dir+"/values.yaml"] = encode(g.values(children))
	g.files[dir+"/templates/values.yaml"] = `{apiVersion: v1, kind: Values, metadata: {name: "{{ .Template.BasePath }}"}, values: {{ toJson .Values }} }`
	return children
}

func (g generator) dependency(name, alias string) map[string]any {
	d := map[string]any{"name": name, "version": "1.0.0"}
	if alias != name {
		d["alias"] = alias
	}
	if g.oneIn(2) {
		d["condition"] = g.oneOf(alias+".enabled", "a.b,"+alias+".enabled", "global.a")
	}
	if g.oneIn(4) {
		d["tags"] = []string{"extra"}
	}
	var imports []any
	for range g.IntN(3) {
		imports = append(imports, []any{"data", map[string]string{"child": g.oneOf("a", "b", "a.b"), "parent": g.oneOf("a", "b.c", ".")}}[g.IntN(2)])
	}
	d["import-values"] = imports
	return d
}

func encode(value any) string {
	text, _ := json.Marshal(value) // holds nothing that can fail to encode
	return string(text) + "\n"
}

func TestValuesMergeAsUnderHelm(t *testing.T) {
	forEachEngine(t, func(t *testing.T, p pair) {
		var rendered uint64
		for seed := range *seeds {
			g := generator{rand.New(rand.NewPCG(seed, 0)), map[string]string{}}
			children := g.chart("chart", "top", 2)
			g.files["one.yaml"] = encode(g.values(children)) + "---\n" + encode(g.values(children))
			g.files["two.yaml"] = encode(g.values(children))
			dir := write(t, g.files)
			if p.agree(t, fmt.Sprint("seed ", seed, " with ", g.files), filepath.Join(dir, "chart"),
				"-f", filepath.Join(dir, "one.yaml"), "-f", filepath.Join(dir, "two.yaml"), "--set", g.oneOf("z=1", "z=null", "global.z=null", "top0.z=null")) {
				rendered++
			}
		}
		if rendered < *seeds*3/4 {
			t.Errorf("Helm rendered only %d of %d charts", rendered, *seeds)
		}
	})
}

// TestDocumentsAreSplitAndSortedAsUnderHelm ends documents in block scalars, in which white space counts.
func TestDocumentsAreSplitAndSortedAsUnderHelm(t *testing.T) {
	forEachEngine(t, func(t *testing.T, p pair) {
		for seed := range *seeds / 5 {
			g := generator{rand.New(rand.NewPCG(seed, 1)), map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}"}}
			for file := range 4 {
				var text strings.Builder
				text.WriteString(g.oneOf("", "\n\n", "---\n", "# note\n---\n"))
				for document := range 1 + g.IntN(3) {
					if document > 0 {
						text.WriteString(g.oneOf("\n---\n", "\n--- \n\n", "\n---", "\n---\n---\n", "\n--- # note\n"))
					}
					kind := g.oneOf("Secret", "Service", "Alpha", "Zulu", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "Namespace")
					fmt.Fprintf(&text, "apiVersion: v1\nkind: %s\nmetadata: {name: n%d-%d}\ntext: %s\n  line%s",
						kind, file, document, g.oneOf("|", "|+", "|-", ">"), g.oneOf("", " ", "\n", "\n\n", "\n   \n", "\r\n"))
				}
				g.files[fmt.Sprintf("templates/%d.yaml", file)] = text.String() + g.oneOf("", "", "\n---", "\n---\n")
			}
			if !p.agree(t, fmt.Sprintf("seed %d with %q", seed, g.files), write(t, g.files)) {
				t.Errorf("seed %d did not render", seed)
			}
		}
	})
}

func TestBuiltInObjectsAreHelms(t *testing.T) {
	dir := write(t, map[string]string{
		"Chart.yaml":      "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: b, version: 1.0.0, alias: c}]}",
		"values.yaml":     "global: {a: {b: {c: 1}}}",
		"files/lines.txt": "one\ntwo\n",
		"templates/a.yaml": `{apiVersion: v1, kind: Facts, chart: {{ toJson .Chart }}, release: {{ toJson .Release }}, values: {{ toJson .Values }},
  apis: {{ toJson .Capabilities.APIVersions }}, kube: [{{ toJson .Capabilities.KubeVersion }}, {{ .Capabilities.KubeVersion }}, {{ .Capabilities.KubeVersion.GitVersion }}],
  helm: {{ regexFind "[^+]*" .Capabilities.HelmVersion.Version }}, time: "{{ dateInZone "15:04" 0 "Asia/Kolkata" }}",
  files: [{{ toJson .Files }}, {{ .Files.Lines "files/lines.txt" | toJson }}, {{ (.Files.Glob "files/*").AsSecrets | quote }}, {{ empty (.Files.Glob "none") }}]}`,
		"templates/old-hook.yaml":   "{apiVersion: v1, kind: Dropped, metadata: {name: a, annotations: {helm.sh/hook: crd-install}}}",
		"templates/twice.yaml":      "{apiVersion: v1, kind: Alpha, metadata: {name: a, annotations: {helm.sh/hook: test}, annotations: {a: b}}}",
		"templates/hook.yaml":       "{apiVersion: v1, kind: Namespace, metadata: {name: a, annotations: {helm.sh/hook: test}}}",
		"crds/indented.yaml":        "--- # note\r\n  apiVersion: v1\r\n  kind: Own\r\n---\n\n apiVersion: v1\n kind: Own",
		"charts/b/crds/b.json":      `{"apiVersion": "v1", "kind": "Child"}`,
		"charts/b/Chart.yaml":       "{apiVersion: v2, name: b, version: 1.0.0}",
		"charts/b/templates/b.yaml": `{{ $_ := set .Values.global.a.b "c" 2 }}`,
	})
	forEachEngine(t, func(t *testing.T, p pair) {
		for _, flags := range [][]string{nil, {"--kube-version", "1.30.2-gke.1", "-a", "a.invalid/v1", "-n", "sales"}} {
			if !p.agree(t, fmt.Sprint(flags), append(flags, dir)...) {
				t.Errorf("%v did not render", flags)
			}
		}
	})
}

// TestChartFormats has each engine take what its Helm takes.
func TestChartFormats(t *testing.T) {
	forEachEngine(t, func(t *testing.T, p pair) {
		for _, format := range []string{"", "v1", "v2", "v3", "v9"} {
			p.agree(t, "apiVersion "+format, write(t, map[string]string{
				"Chart.yaml": "{name: a, version: 1.0.0, apiVersion: '" + format + "'}", "templates/a.yaml": "{apiVersion: v1, kind: A}",
			}))
		}
	})
}
