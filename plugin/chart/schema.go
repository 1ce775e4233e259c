package chart

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"argocd-helm-lifecycle/internal/helm"
)

func (c *Chart) validate() error {
	if c.source.request.SkipSchemaValidation {
		return nil
	}
	err := confineSchemas(c.helm)
	if err == nil {
		err = c.helm.Validate(c.values.Values)
	}
	if err != nil {
		return fmt.Errorf("the values do not fit the chart's schema; correct them, or set skip-schema-validation:\n%s", strings.TrimSpace(err.Error()))
	}
	return nil
}

// confineSchemas refuses references to files, which Helm would read from anywhere on the machine.
func confineSchemas(c helm.Chart) error {
	var schema any
	// Helm reports a schema that is not JSON.
	if json.Unmarshal(c.Schema(), &schema) == nil {
		if ref := fileReference(schema, &url.URL{Scheme: "file", Path: "/values.schema.json"}); ref != "" {
			return fmt.Errorf("values.schema.json of %s refers to the file %q, which is outside the chart", c.Name(), ref)
		}
	}
	for _, subchart := range c.Subcharts() {
		if err := confineSchemas(subchart); err != nil {
			return err
		}
	}
	return nil
}

// fileReference returns a reference that leads from base to another file, if there is one.
func fileReference(node any, base *url.URL) (found string) {
	fields, _ := node.(map[string]any)
	if id, ok := fields["$id"].(string); ok {
		if resolved, err := base.Parse(id); err == nil {
			base = resolved
		}
	}
	eachChild(node, func(key string, child any) {
		text, _ := child.(string)
		isReference := key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef" || key == "$schema"
		if isReference && namesOtherFile(text, base) {
			found = text
		}
		if found == "" {
			found = fileReference(child, base)
		}
	})
	return found
}

func namesOtherFile(reference string, base *url.URL) bool {
	target, err := base.Parse(reference)
	return err == nil && target.Scheme == "file" && target.Path != base.Path
}
