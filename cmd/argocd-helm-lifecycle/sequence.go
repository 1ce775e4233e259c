package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/translate/sequence"
)

func newSequenceCommand() *cobra.Command {
	var run sequence.Sequence
	var self string
	command := &cobra.Command{
		Use:   "sequence --self Job/NAMESPACE/NAME STEP...",
		Short: "Start held hooks in Helm's order",
		Long: `Start held hooks in Helm's order. It runs in a Job that the plugin adds to a release.
A STEP is one or more hooks, as Job/NAMESPACE/NAME or Pod/NAMESPACE/NAME, separated by commas.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			own, err := sequence.ParseStep(self)
			if err != nil {
				return fmt.Errorf("--self: %w", err)
			}
			for _, arg := range args {
				step, stepErr := sequence.ParseStep(arg)
				run.Steps, err = append(run.Steps, step), errors.Join(err, stepErr)
			}
			if err != nil {
				return err
			}
			run.Client, err = kube.Connect("", "")
			if err != nil {
				return err
			}
			run.Self, run.Log = own[0], slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
			return run.Run(command.Context())
		},
	}
	command.Flags().StringVar(&self, "self", "", "the Job that this runs in")
	command.Flags().DurationVar(&run.Timeout, "timeout", time.Hour, "how long to wait for one step")
	return command
}
