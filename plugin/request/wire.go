package request

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Given is a parameter as an Application holds it and Argo CD passes it.
type Given struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// Announcement describes a parameter to the Argo CD UI.
type Announcement struct {
	Name           string `json:"name"`
	Title          string `json:"title"`
	Tooltip        string `json:"tooltip"`
	ItemType       string `json:"itemType,omitempty"`
	CollectionType string `json:"collectionType"`
	String         string `json:"string,omitempty"`
}

// Announce describes every parameter, with its default.
func Announce() []Announcement {
	defaults := Defaults()
	var list []Announcement
	for _, d := range defaults.Declare() {
		list = append(list, Announcement{
			Name: d.Name, Title: d.Name, Tooltip: d.Help, CollectionType: d.collection(), String: d.String(),
			ItemType: map[string]string{"bool": "boolean", "int": "number"}[d.Type()],
		})
	}
	return list
}

// parse reports all faults together. expand substitutes Argo CD's variables.
func parse(given []Given, expand func(string) string) (Parameters, error) {
	p := Defaults()
	declared := p.Declare()
	var faults []error
	seen := map[string]bool{}
	for _, g := range given {
		name := strings.TrimSpace(g.Name)
		i := slices.IndexFunc(declared, func(d Parameter) bool { return d.Name == name })
		if i < 0 {
			faults = append(faults, unknown(name, declared))
			continue
		}
		if seen[name] {
			faults = append(faults, fmt.Errorf("parameter %s is given twice: keep one", name))
		}
		seen[name] = true
		if err := declared[i].take(g, expand); err != nil {
			faults = append(faults, fmt.Errorf("parameter %s: %w", name, err))
		}
	}
	for _, paths := range [][]string{p.ValuesFiles, p.HookFiles} {
		for i, path := range paths {
			paths[i] = expand(path)
		}
	}
	p.Kustomize = expand(p.Kustomize)
	p.RevisionTrigger = strings.ToLower(p.RevisionTrigger)
	return p, errors.Join(faults...)
}

// take treats an empty value as none, which is what the UI sends for a cleared field.
func (d Parameter) take(g Given, expand func(string) string) error {
	texts := map[string][]string{"array": slices.DeleteFunc(slices.Clone(g.Array), blank)}
	if !blank(g.String) {
		texts["string"] = []string{g.String}
	}
	for _, key := range slices.Sorted(maps.Keys(g.Map)) {
		texts["map"] = append(texts["map"], key+"="+escapeCommas(expand(g.Map[key])))
	}
	for _, shape := range []string{"string", "array", "map"} {
		if shape != d.collection() && len(texts[shape]) > 0 {
			return fmt.Errorf("write its value under `%s:`, not `%s:`", d.collection(), shape)
		}
	}
	for _, text := range texts[d.collection()] {
		if err := d.Set(text); err != nil {
			return err
		}
	}
	return nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// escapeCommas mirrors cleanSetParameters of Argo CD 3.4.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}

func unknown(name string, declared []Parameter) error {
	squeeze := strings.NewReplacer("-", "", "_", "")
	typed := squeeze.Replace(strings.ToLower(name))
	nearest := map[string]string{"parameters": "set", "fileparameters": "set-file", "valuesobject": "values", "skiptests": "tests"}[typed]
	if nearest == "" {
		nearest = slices.MinFunc(declared, func(a, b Parameter) int {
			return distance(typed, squeeze.Replace(a.Name)) - distance(typed, squeeze.Replace(b.Name))
		}).Name
	}
	return fmt.Errorf("unknown parameter %q: did you mean %q? Chart values go in values, values-files or set", name, nearest)
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
