package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"argocd-helm-lifecycle/internal/manifest"
)

const maxValuesDepth = 200

// Chart is a parsed chart with its merged values.
type Chart struct {
	source *Source
	helm   *helmchart.Chart
	values map[string]any
}

// Load parses the source, builds missing dependencies and merges the values.
// It mirrors runInstall and Install.RunWithContext of Helm 3.22.
func (s *Source) Load(ctx context.Context) (*Chart, error) {
	helm, err := s.parse(s.chart)
	if err != nil {
		return nil, err
	}
	if kind := helm.Metadata.Type; kind != "" && kind != "application" {
		return nil, fmt.Errorf("%s is a %s chart, which cannot be installed", helm.Name(), kind)
	}
	if err := s.buildDependencies(ctx, helm); err != nil {
		return nil, err
	}
	for _, f := range s.hookFiles {
		helm.Templates = append(helm.Templates, &helmchart.File{Name: hookTemplateName(f.Name), Data: utf8Text(f.Data)})
	}
	overrides, err := s.overrides(ctx)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(helm, overrides); err != nil {
		return nil, fmt.Errorf("applying the chart's dependency conditions: %w", err)
	}
	values, err := chartutil.CoalesceValues(helm, overrides)
	if err != nil {
		return nil, fmt.Errorf("merging values: %w", err)
	}
	if deeperThan(map[string]any(values), maxValuesDepth) {
		return nil, fmt.Errorf("the values are nested deeper than the limit of %d levels", maxValuesDepth)
	}
	return &Chart{source: s, helm: helm, values: values}, nil
}

// Pinned reports whether the source's Fingerprint determines the chart.
func (c *Chart) Pinned() bool { return !c.source.floating }

// Label returns NAME-VERSION, as `helm history` shows a chart.
func (c *Chart) Label() string { return c.helm.Name() + "-" + c.helm.Metadata.Version }

func (s *Source) parse(files []*file) (*helmchart.Chart, error) {
	files, err := s.reader.unpackSubcharts(files)
	if err != nil {
		return nil, err
	}
	helm, err := loader.LoadFiles(files)
	if err != nil {
		return nil, errors.New("loading the chart: " + manifest.WithoutInput(err))
	}
	return helm, nil
}

// hookTemplateName places a hook file among the chart's templates, whatever folder it came from.
func hookTemplateName(path string) string {
	return "templates/hook-files/" + strings.ReplaceAll(path, "../", "^/")
}

// utf8Text reads a text file as editors save it: with a byte-order mark, or as UTF-16.
func utf8Text(data []byte) []byte {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		return text
	}
	return data
}

// overrides mirrors values.Options.MergeValues of Helm 3.22.
func (s *Source) overrides(ctx context.Context) (map[string]any, error) {
	r, merged := s.request, map[string]any{}
	layer := func(what string, text []byte) error {
		var values map[string]any
		if err := yaml.Unmarshal(text, &values); err != nil {
			return fmt.Errorf("%s is not a YAML mapping: %s", what, manifest.WithoutInput(err))
		}
		mergeInto(merged, values)
		return nil
	}
	for _, f := range s.valuesFiles {
		if err := layer("values file "+f.Name, f.Data); err != nil {
			return nil, err
		}
	}
	if err := layer("parameter values", []byte(r.Values)); err != nil {
		return nil, err
	}
	return merged, cmp.Or(
		assign("set-json", r.SetJSON, merged, strvals.ParseJSON),
		assign("set", r.Set, merged, strvals.ParseInto),
		assign("set-string", r.SetString, merged, strvals.ParseIntoString),
		s.assignFiles(ctx, merged),
		assign("set-literal", r.SetLiteral, merged, strvals.ParseLiteralInto),
	)
}

// assign drops Helm's message, which can quote part of a value as if it were a key.
func assign(parameter string, assignments []string, values map[string]any, parse func(string, map[string]any) error) error {
	for _, assignment := range assignments {
		if parse(assignment, values) != nil {
			key, _, _ := strings.Cut(assignment, "=")
			return fmt.Errorf("parameter %s: Helm cannot assign %q: write a.b[0].c=value, end a list with }, "+
				"and do not set a key inside a value that is no map", parameter, key)
		}
	}
	return nil
}

func mergeInto(base, layer map[string]any) {
	for key, value := range layer {
		above, isMap := value.(map[string]any)
		if below, both := base[key].(map[string]any); isMap && both {
			mergeInto(below, above)
		} else {
			base[key] = value
		}
	}
}

func deeperThan(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	deeper := false
	eachChild(value, func(_ string, child any) { deeper = deeper || deeperThan(child, levels-1) })
	return deeper
}

// eachChild visits a map's values with their keys, or a list's with none.
func eachChild(value any, visit func(key string, child any)) {
	switch value := value.(type) {
	case chartutil.Values:
		eachChild(map[string]any(value), visit)
	case map[string]any:
		for key, child := range value {
			visit(key, child)
		}
	case []any:
		for _, child := range value {
			visit("", child)
		}
	}
}

// eachString visits every string in value, with the dotted keys that lead to it.
func eachString(path string, value any, visit func(path, text string)) {
	if text, ok := value.(string); ok {
		visit(path, text)
	}
	eachChild(value, func(key string, child any) { eachString(path+"."+key, child, visit) })
}
