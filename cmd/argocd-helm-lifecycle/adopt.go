package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin"
	"argocd-helm-lifecycle/plugin/application"
)

func newAdoptCommand() *cobra.Command {
	var cluster clusterFlags
	var adoption plugin.Adoption
	var destination string
	command := &cobra.Command{
		Use:   "adopt APP",
		Short: "Copy a running release into the store, so that lookups find its passwords",
		Long: `Copy a running release's objects into the store, with your own credentials. The
next sync is then an upgrade whose lookups see them. In the destination, only the
hooks that native Argo CD made change: they get Delete=false, as Helm leaves them.

Run it just before an Application moves to the plugin, or after the store was lost.`,
		Example: "  argocd-helm-lifecycle adopt shop -n argocd --destination-context production",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if adoption.Store, adoption.App, err = cluster.application(command.Context(), args[0]); err != nil {
				return err
			}
			switch target := adoption.App.Spec.Destination.Cluster(); {
			case destination != "":
				adoption.Destination, err = kube.Connect(cluster.kubeconfig, destination)
			case target == application.LocalCluster:
				adoption.Destination = adoption.Store.Client
			default:
				if adoption.Destination, err = kube.ConnectTo(cluster.kubeconfig, target); adoption.Destination == nil && err == nil {
					err = fmt.Errorf("your kubeconfig has no context for the destination %s: name one with --destination-context", target)
				}
			}
			if err != nil {
				return err
			}
			done, err := adoption.Run(command.Context())
			if done.Copied > 0 {
				fmt.Fprintf(command.OutOrStdout(), "Adopted release %s at revision %d, with %d objects. Its next sync under the plugin is an upgrade.\n",
					done.Release, done.Revision, done.Copied)
			}
			if done.Warning != "" {
				fmt.Fprintln(command.ErrOrStderr(), "Warning:", done.Warning)
			}
			return err
		},
	}
	cluster.addTo(command)
	command.Flags().StringVar(&destination, "destination-context", "", "context of the destination (default: found by its server or name)")
	command.Flags().StringVar(&adoption.Release, "release-name", "", "which release, if the Application has several sources")
	command.Flags().BoolVar(&adoption.Force, "force", false, "adopt even a release that is in the store")
	return command
}
