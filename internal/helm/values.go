package helm

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
)

// Values are a chart's values, in the types that JSON decodes to, and int64.
type Values = map[string]any

// Clone copies values with all the maps and lists inside them.
func Clone(values Values) Values { return copier{}.table(values) }

// cloneSharing is Clone, except that a map which stands in two places stays one
// map. Helm shares deep globals between charts, and a template can change them.
func cloneSharing(values Values) Values { return copier{copies: map[uintptr]Values{}}.table(values) }

type copier struct{ copies map[uintptr]Values }

func (c copier) table(values Values) Values {
	address := reflect.ValueOf(values).Pointer()
	if copied, found := c.copies[address]; found {
		return copied
	}
	copied := maps.Clone(values)
	for key, child := range copied {
		copied[key] = c.value(child)
	}
	if c.copies != nil {
		c.copies[address] = copied
	}
	return copied
}

func (c copier) value(value any) any {
	switch value := value.(type) {
	case Values:
		return c.table(value)
	case []any:
		copied := slices.Clone(value)
		for i, child := range copied {
			copied[i] = c.value(child)
		}
		return copied
	}
	return value
}

// Overlay lays one values file over those before it, as loader.MergeMaps of
// Helm 4.2 does, but in place.
func Overlay(base, layer Values) {
	for key, value := range layer {
		above, aboveIsMap := value.(Values)
		below, belowIsMap := base[key].(Values)
		if aboveIsMap && belowIsMap {
			Overlay(below, above)
		} else {
			base[key] = value
		}
	}
}

// Set applies an argument of --set. The errors of all Set functions can quote
// part of a value, so do not show them.
func Set(assignment string, values Values) error { return strvals.ParseInto(assignment, values) }

// SetString applies an argument of --set-string.
func SetString(assignment string, values Values) error {
	return strvals.ParseIntoString(assignment, values)
}

// SetLiteral applies an argument of --set-literal.
func SetLiteral(assignment string, values Values) error {
	return strvals.ParseLiteralInto(assignment, values)
}

// SetFile applies an argument of --set-file.
func SetFile(assignment string, values Values, read func(path string) (string, error)) error {
	return strvals.ParseIntoFile(assignment, values, func(path []rune) (any, error) { return read(string(path)) })
}

// SetJSON applies an argument of --set-json: KEY=JSON or, as Helm 4 also takes, a whole object.
func SetJSON(assignment string, values Values) error {
	if !strings.HasPrefix(strings.TrimSpace(assignment), "{") {
		return strvals.ParseJSON(assignment, values)
	}
	var layer Values
	if err := json.Unmarshal([]byte(assignment), &layer); err != nil {
		return err
	}
	Overlay(values, layer)
	return nil
}
