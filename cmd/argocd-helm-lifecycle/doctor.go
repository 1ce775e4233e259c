package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/internal/command/doctor"
)

func newDoctorCommand() *cobra.Command {
	var cluster clusterFlags
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Check an installation, and say how to fix each fault",
		Example: "  argocd-helm-lifecycle doctor -n argocd",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := cluster.connect()
			if err != nil {
				return err
			}
			if !command.Flags().Changed("store-namespace") {
				s.Namespace = ""
			}
			results, err := doctor.Run(command.Context(), s)
			failed := 0
			for _, r := range results {
				if r.Fix == "" {
					fmt.Fprintf(command.OutOrStdout(), "ok   %s: %s\n", r.Check, r.Finding)
				} else {
					fmt.Fprintf(command.OutOrStdout(), "FAIL %s: %s\n     Fix: %s\n", r.Check, r.Finding, r.Fix)
					failed++
				}
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d checks failed", failed, len(results))
			}
			return err
		},
	}
	cluster.addTo(command)
	return command
}
