package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/store"
)

// clusterFlags say where Argo CD and the store are.
type clusterFlags struct {
	kubeconfig, context, namespace, store string
}

func (c *clusterFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig file (default: as kubectl)")
	flags.StringVar(&c.context, "context", "", "context of Argo CD's cluster (default: the current one)")
	flags.StringVarP(&c.namespace, "namespace", "n", "", "Argo CD's namespace (default: the context's)")
	flags.StringVar(&c.store, "store-namespace", store.Namespace(os.Getenv), "the store's namespace")
}

func (c *clusterFlags) connect() (store.Store, error) {
	client, err := kube.Connect(c.kubeconfig, c.context)
	if err != nil {
		return store.Store{}, err
	}
	client.Namespace = cmp.Or(c.namespace, client.Namespace)
	return store.Store{Client: client, Namespace: c.store}, nil
}

// application takes NAME or NAMESPACE/NAME, as the argocd CLI does.
func (c *clusterFlags) application(ctx context.Context, name string) (store.Store, *application.Application, error) {
	s, err := c.connect()
	if err != nil {
		return s, nil, err
	}
	app, err := application.Get(ctx, s.Client, strings.Replace(name, "/", "_", 1))
	if app == nil && err == nil {
		err = fmt.Errorf("there is no Application %s, with Argo CD in namespace %s: set -n to Argo CD's namespace, "+
			"and write NAMESPACE/NAME for an Application outside it", name, s.Client.Namespace)
	}
	return s, app, err
}
