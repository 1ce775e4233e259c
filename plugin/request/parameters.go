package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Parameters are an Application's settings for one source.
type Parameters struct {
	ReleaseName, ReleaseID, Namespace, KubeVersion string
	Chart, ChartRepo, ChartVersion                 string
	ValuesFiles, APIVersions, HookFiles            []string
	Values, Kustomize                              string
	Set, SetString, SetFile                        Assignments

	IgnoreMissingValuesFiles, SkipCRDs, SkipSchemaValidation bool

	Wait, Sequence, Tests bool
	HookParallelism       int
	Timeout               time.Duration

	RevisionTrigger, Rerun, Reinstall string
	AdoptRevision                     int
	AlwaysInstall, RollbackOnRevert   bool
}

// Assignments are arguments of Helm's --set flags, such as "a.b=1".
type Assignments []string

// The values of revision-trigger.
const (
	TriggerChange = "change"
	TriggerCommit = "commit"
)

// Defaults returns the parameters of a source that sets none.
func Defaults() Parameters {
	return Parameters{Sequence: true, HookParallelism: 1, Timeout: time.Hour, RevisionTrigger: TriggerChange}
}

// Parameter declares one parameter. Parsing, flags and the announcement to
// Argo CD all come from these declarations.
type Parameter struct {
	Name, Help string
	// Value points to a field of Parameters, whose type is the parameter's.
	Value any
}

// Declare lists every parameter, bound to the fields of p.
func (p *Parameters) Declare() []Parameter {
	return []Parameter{
		{"release-name", "Helm release name (default: the Application's name)", &p.ReleaseName},
		{"release-id", "tells apart two sources of one Application that share a release name (default: the release name)", &p.ReleaseID},
		{"namespace", "namespace that templates see (default: the destination's)", &p.Namespace},
		{"kube-version", "Kubernetes version that templates see (default: the destination's)", &p.KubeVersion},
		{"api-versions", "API versions that templates see (default: the destination's)", &p.APIVersions},
		{"chart", "chart to pull from chart-repo; values then come from this source", &p.Chart},
		{"chart-repo", "HTTP or OCI repository of chart", &p.ChartRepo},
		{"chart-version", "version of chart, exact or a range", &p.ChartVersion},
		{"values-files", "values files, lowest precedence first", &p.ValuesFiles},
		{"values", "inline values as YAML, above the files", &p.Values},
		{"set", "values, as Helm's --set", &p.Set},
		{"set-string", "string values, as Helm's --set-string", &p.SetString},
		{"set-file", "values read from files, as Helm's --set-file", &p.SetFile},
		{"ignore-missing-values-files", "skip values files that do not exist", &p.IgnoreMissingValuesFiles},
		{"skip-crds", "leave out the crds/ folder", &p.SkipCRDs},
		{"skip-schema-validation", "do not check values against values.schema.json", &p.SkipSchemaValidation},
		{"wait", "start post hooks once the resources are healthy, as helm --wait", &p.Wait},
		{"hook-parallelism", "hooks of one weight that may run at once", &p.HookParallelism},
		{"sequence", "order post and delete hooks with a sequence Job where waves cannot", &p.Sequence},
		{"timeout", "how long the sequence Job waits for one hook", &p.Timeout},
		{"tests", "run the chart's test hooks at the end of each sync", &p.Tests},
		{"revision-trigger", "what makes a new revision: change or commit", &p.RevisionTrigger},
		{"rerun", "any new value renders a new revision", &p.Rerun},
		{"reinstall", "any new value renders a new revision as an install", &p.Reinstall},
		{"adopt-revision", "the release already exists at this revision", &p.AdoptRevision},
		{"always-install", "templates always see .Release.IsInstall; hooks follow the real event", &p.AlwaysInstall},
		{"rollback-on-revert", "a return to an earlier release's inputs runs rollback hooks", &p.RollbackOnRevert},
		{"hook-files", "extra templates, rendered as part of the chart", &p.HookFiles},
		{"kustomize", "folder of a kustomize Component, applied before hooks are translated", &p.Kustomize},
	}
}

// collection is Argo CD's name for the parameter's shape.
func (d Parameter) collection() string {
	switch d.Value.(type) {
	case *[]string:
		return "array"
	case *Assignments:
		return "map"
	}
	return "string"
}

// Set reads a value as people type it. For an array or a map it adds one element.
func (d Parameter) Set(text string) (err error) {
	word := strings.TrimSpace(text)
	switch value := d.Value.(type) {
	case *[]string:
		*value = append(*value, word)
	case *Assignments:
		*value = append(*value, text)
	case *string:
		if *value = word; d.Name == "values" {
			*value = text // its indentation matters
		}
	case *bool:
		*value, err = parseBool(word)
	case *int:
		if *value, err = strconv.Atoi(word); err != nil {
			err = fmt.Errorf("%q is not a whole number", word)
		}
	case *time.Duration:
		if *value, err = time.ParseDuration(word); err != nil {
			err = fmt.Errorf("%q is not a duration such as 90s, 10m or 1h30m", word)
		}
	}
	return err
}

// String returns a scalar's value, or "" if it is zero or a collection.
func (d Parameter) String() string {
	switch value := d.Value.(type) {
	case *string:
		return *value
	case *bool:
		return strconv.FormatBool(*value)
	case *int:
		return strconv.Itoa(*value)
	case *time.Duration:
		return value.String()
	}
	return ""
}

// Type names the parameter's type for people.
func (d Parameter) Type() string {
	switch d.Value.(type) {
	case *bool:
		return "bool"
	case *int:
		return "int"
	case *time.Duration:
		return "duration"
	}
	return d.collection()
}

func parseBool(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", word)
}

const (
	maxAdoptRevision = 1_000_000_000
	maxTimeout       = 7 * 24 * time.Hour
)

// Validate reports every value that is out of range or at odds with another.
func (p *Parameters) Validate() error {
	var faults []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	const nameRule = "use at most 53 lower-case letters, digits, dashes and dots, starting and ending with a letter or digit"
	check(validRelease(p.ReleaseName), "%q cannot be a Helm release name: set release-name, and %s", p.ReleaseName, nameRule)
	check(p.ReleaseID == "" || validRelease(p.ReleaseID), "parameter release-id: %s", nameRule)
	check(p.HookParallelism >= 1, "parameter hook-parallelism must be 1 or more")
	check(p.Timeout >= time.Second && p.Timeout <= maxTimeout, "parameter timeout must be between 1s and %s", maxTimeout)
	check(p.AdoptRevision >= 0 && p.AdoptRevision <= maxAdoptRevision, "parameter adopt-revision must be a revision number, as `helm history` shows it")
	check(p.RevisionTrigger == TriggerChange || p.RevisionTrigger == TriggerCommit,
		"parameter revision-trigger must be %s or %s, not %q", TriggerChange, TriggerCommit, p.RevisionTrigger)
	pull := []string{p.Chart, p.ChartRepo, p.ChartVersion}
	check(!slices.Contains(pull, "") || cmp.Or(pull...) == "", "parameters chart, chart-repo and chart-version go together: set all three or none")
	return errors.Join(faults...)
}

// validRelease mirrors chartutil.ValidateReleaseName of Helm 3.22.
func validRelease(name string) bool {
	return len(name) <= 53 && len(validation.IsDNS1123Subdomain(name)) == 0
}

// Release returns the name under which the release is recorded.
func (p *Parameters) Release() string { return cmp.Or(p.ReleaseID, p.ReleaseName) }
