package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/plugin/history"
)

func newStatusCommand() *cobra.Command {
	var cluster clusterFlags
	var output *choice
	command := &cobra.Command{
		Use:     "status APP",
		Short:   "Show an Application's revisions, and what its next sync will be",
		Example: "  argocd-helm-lifecycle status shop -n argocd",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			s, app, err := cluster.application(command.Context(), args[0])
			if err != nil {
				return err
			}
			releases, err := history.Describe(command.Context(), s, app)
			if err != nil {
				return err
			}
			if output.value == "json" {
				return printJSON(command.OutOrStdout(), releases)
			}
			return printReleases(command.OutOrStdout(), releases)
		},
	}
	cluster.addTo(command)
	output = addOutputFlag(command, "text", "json")
	return command
}

func printReleases(w io.Writer, releases []*history.Description) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for n, d := range releases {
		if n > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "Release:\t%s, in namespace %s of %s\n", d.Release.Name, d.Release.Namespace, d.Release.Cluster)
		fmt.Fprintf(out, "State:\t%s: %s\n", d.State, d.Cause)
		if d.Refusal != "" {
			fmt.Fprintf(out, "Refused:\t%s\n", d.Refusal)
		}
		fmt.Fprintf(out, "Next sync:\t%s at revision %d, because %s\n", d.Next.Event, d.Next.Revision, d.Next.Reason)
		base := "empty, as no revision has been applied or adopted"
		if d.LookupBase > 0 {
			base = fmt.Sprintf("from stored revision %d", d.LookupBase)
		}
		fmt.Fprintf(out, "Lookups:\tlive where that is granted; otherwise %s\n", base)
		for _, lookup := range d.Lookups {
			fmt.Fprintf(out, "\t%s\n", lookup)
		}
		fmt.Fprintln(out, "\nREVISION\tOPERATION\tSTATE\tCHART\tCOMMIT\tSTORED")
		for _, r := range d.Revisions {
			stored := "not in the store"
			if r.Stored {
				stored = r.StoredAt.UTC().Format(time.RFC3339)
			}
			fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%.12s\t%s\n", r.Number, r.Operation, r.State, cmp.Or(r.Chart, "-"), cmp.Or(r.Commit, "-"), stored)
		}
	}
	return out.Flush()
}
