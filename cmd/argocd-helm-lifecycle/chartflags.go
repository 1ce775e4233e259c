package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/plugin"
	"argocd-helm-lifecycle/plugin/request"
)

// chartFlags are what render and plan share: every parameter, and Helm's spellings for some.
type chartFlags struct {
	request   request.Request
	values    []string
	event     string
	events    []string
	revision  int
	isUpgrade bool
}

func (c *chartFlags) addTo(command *cobra.Command, events ...string) {
	c.request.Parameters, c.events = request.Defaults(), events
	r, flags := &c.request, command.Flags()
	for _, p := range r.Declare() {
		if p.Name == "values" {
			continue
		}
		flag := flags.VarPF(p, p.Name, p.Short, p.Help)
		if p.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
	flags.StringArrayVarP(&c.values, "values", "f", nil, "values file, or - for standard input, or inline YAML")
	flags.Var(request.Parameter{Value: &r.SetJSON}, "set-json", "values, as Helm's --set-json")
	flags.Var(request.Parameter{Value: &r.SetLiteral}, "set-literal", "a string value, as Helm's --set-literal")
	flags.StringVar(&r.ChartRepo, "repo", "", "as --chart-repo, with CHART as the chart's name")
	flags.StringVar(&r.ChartVersion, "version", "", "as --chart-version")
	flags.StringVar(&c.event, "event", "", strings.Join(events, ", ")+" (default: install at revision 1, else upgrade)")
	flags.IntVar(&c.revision, "revision", 0, "the release's revision (default: 1 for an install, else 2)")
	flags.BoolVar(&c.isUpgrade, "is-upgrade", false, "as --event upgrade")
	command.Args = cobra.MaximumNArgs(2)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("event", cobra.FixedCompletions(events, cobra.ShellCompDirectiveNoFileComp)))
}

// load takes the arguments [NAME] CHART.
func (c *chartFlags) load(ctx context.Context, args []string, stdin io.Reader, settings plugin.Settings) (*plugin.Offline, error) {
	r := &c.request
	if len(args) == 2 {
		r.ReleaseName, args = args[0], args[1:]
	}
	r.ReleaseName, r.Namespace = cmp.Or(r.ReleaseName, "release-name"), cmp.Or(r.Namespace, "default")
	r.APIVersions = strings.Fields(strings.ReplaceAll(strings.Join(r.APIVersions, " "), ",", " "))
	if err := cmp.Or(c.settleEvent(), c.locate(args), c.sortValues(stdin), r.Validate()); err != nil {
		return nil, err
	}
	settings.Image = cmp.Or(settings.Image, "argocd-helm-lifecycle")
	return plugin.LoadOffline(ctx, r, settings)
}

func (c *chartFlags) settleEvent() error {
	adopted := c.request.AdoptRevision
	if c.event == "" && (c.isUpgrade || c.revision > 1 || adopted > 0) {
		c.event = "upgrade"
	}
	if c.event = cmp.Or(strings.ToLower(c.event), "install"); !slices.Contains(c.events, c.event) {
		return fmt.Errorf("--event must be one of %s, not %q", strings.Join(c.events, ", "), c.event)
	}
	if c.revision < 0 {
		return errors.New("--revision must be 1 or more")
	}
	if c.event == "upgrade" || c.event == "rollback" {
		c.revision = cmp.Or(c.revision, max(adopted, 1)+1)
	}
	c.revision = cmp.Or(c.revision, 1)
	return nil
}

// locate finds the chart: in a folder, an archive or a repository.
func (c *chartFlags) locate(args []string) (err error) {
	r, dir := &c.request, "."
	switch {
	case len(args) == 0 && r.Chart == "":
		return errors.New("name a chart: its folder, its archive, or its name with --repo")
	case len(args) == 0:
	case strings.HasPrefix(args[0], "oci://"):
		r.ChartRepo, r.Chart = path.Split(args[0])
	case r.ChartRepo != "" && r.Chart == "":
		r.Chart = args[0]
	default:
		info, err := os.Stat(args[0])
		if err != nil {
			return fmt.Errorf("there is no chart at %s: name its folder or its archive", args[0])
		}
		if dir = args[0]; !info.IsDir() {
			dir, r.Archive = filepath.Dir(dir), filepath.Base(dir)
		}
	}
	if r.Chart != "" {
		r.ChartVersion = cmp.Or(r.ChartVersion, "*")
	}
	r.Tree, err = request.LocalTree(dir)
	return err
}

// sortValues tells Helm's --values, a file, from the parameter of that name, which is YAML.
func (c *chartFlags) sortValues(stdin io.Reader) error {
	r := &c.request
	for _, value := range c.values {
		_, missing := os.Stat(value)
		inline := missing != nil && (strings.Contains(value, ": ") || strings.Contains(value, "\n") || strings.HasPrefix(value, "{") || value == "")
		switch {
		case (inline || value == "-") && r.Values != "":
			return errors.New("--values takes inline YAML or standard input once: put the rest in files")
		case value == "-":
			text, err := io.ReadAll(stdin)
			if r.Values = string(text); err != nil {
				return err
			}
		case inline:
			r.Values = value
		case missing == nil:
			r.ValuesFiles = append(r.ValuesFiles, value)
		default:
			r.ValuesFiles = append(r.ValuesFiles, strings.Split(value, ",")...)
		}
	}
	return nil
}
