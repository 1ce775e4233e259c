package translate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
)

const whenAnnotation = "helm-lifecycle/when"

// Baseline is the last revision that synced, against which conditions are judged.
type Baseline struct {
	// Same is set if that is the revision being synced.
	Same bool
	// Unknown is set if the release ran before, but what it held is not stored.
	// Every resource then counts as updated.
	Unknown bool
	// Objects is empty before an install. It is needed only where NeedsBaseline says so.
	Objects []manifest.Object
}

// NeedsBaseline reports whether any of the objects may have a condition.
func NeedsBaseline(objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		_, found := o.Annotations[whenAnnotation]
		onAnItem := o.IsList && strings.Contains(o.Text, whenAnnotation)
		return found || onAnItem
	})
}

// condition is one alternative of a when annotation. changed has no kind or name.
type condition struct{ change, kind, name string }

func parseWhen(text string) ([]condition, error) {
	var conditions []condition
	for _, part := range hook.Split(text) {
		words := append(strings.Fields(part), "", "")
		c := condition{change: strings.ToLower(words[0])}
		c.kind, c.name, _ = strings.Cut(words[1], "/")
		onResource := slices.Contains([]string{"created", "updated", "removed"}, c.change) &&
			c.kind != "" && c.name != "" && !strings.Contains(c.name, "/") && words[2] == ""
		onRevision := c.change == "changed" && words[1] == ""
		if !onResource && !onRevision {
			return nil, fmt.Errorf("%s cannot be %q: write `changed`, or `created`, `updated` or `removed` followed by KIND/NAME, "+
				"and separate alternatives with commas, as in `created Deployment/web, updated Deployment/web`", whenAnnotation, part)
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

// checkConditions covers the hooks of other events too, so that a mistake shows before the day it matters.
func (p *Plan) checkConditions() error {
	var faults []error
	for _, i := range slices.Concat(p.hooks, p.where(func(i *Item) bool { return i.Role != HelmHook })) {
		text, found := i.Object.Annotations[whenAnnotation]
		if !found {
			continue
		}
		if _, err := parseWhen(text); err != nil {
			faults = append(faults, i.Object.Errorf("%w", err))
		} else if i.Role == Resource {
			faults = append(faults, i.Object.Errorf("%s is for hooks, and this is a resource: add helm.sh/hook, or remove the condition", whenAnnotation))
		}
	}
	return errors.Join(faults...)
}

// applyConditions drops the hooks whose condition does not hold. A deletion is no sync, and has none.
func (p *Plan) applyConditions() error {
	if err := p.checkConditions(); err != nil {
		return err
	}
	before, err := manifest.Flatten(p.Options.Baseline.Objects)
	if err != nil {
		return err
	}
	var now []manifest.Object
	for _, i := range p.withRole(Resource) {
		now = append(now, i.Object)
	}
	p.Items = slices.DeleteFunc(p.Items, func(i *Item) bool {
		text, found := i.Object.Annotations[whenAnnotation]
		if !found || i.Stage.deletes() || i.In(PreDeletePhase) || i.In(PostDeletePhase) {
			return false
		}
		conditions, _ := parseWhen(text)
		if slices.ContainsFunc(conditions, func(c condition) bool { return c.holds(p.Options.Baseline, before, now) }) {
			return false
		}
		p.skip(i.Object, fmt.Sprintf("its condition %q does not hold", text))
		return true
	})
	return nil
}

func (c condition) holds(baseline Baseline, before, now []manifest.Object) bool {
	if baseline.Same || c.change == "changed" {
		return !baseline.Same
	}
	was, is := c.find(before), c.find(now)
	switch c.change {
	case "created":
		return !baseline.Unknown && was == nil && is != nil
	case "removed":
		return was != nil && is == nil
	}
	differs := was != nil && !reflect.DeepEqual(was, is)
	updated := baseline.Unknown || differs
	return is != nil && updated
}

// find returns the content of the resources that the condition names, so that comments and layout are no change.
func (c condition) find(objects []manifest.Object) (found []manifest.Fields) {
	for _, o := range objects {
		if o.Name == c.name && strings.EqualFold(o.Kind, c.kind) && hook.IsResource(o) {
			fields, _ := o.Decode() // it has been parsed once
			found = append(found, fields)
		}
	}
	return found
}
