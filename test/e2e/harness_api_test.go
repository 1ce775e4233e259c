//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
)

// apiServer is the administrator's connection to Kubernetes.
type apiServer struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	mapper  meta.ResettableRESTMapper
	config  *rest.Config
}

func connect(kubeconfig string) (*apiServer, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(config)
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(typed.Discovery()))
	return &apiServer{Interface: typed, dynamic: untyped, mapper: mapper, config: config}, err
}

func (a *apiServer) ready() error {
	return a.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
}

func decodeObjects(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		object := &unstructured.Unstructured{}
		switch err := decoder.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.IsList():
			list, err := object.ToList()
			if err != nil {
				return nil, err
			}
			for i := range list.Items {
				objects = append(objects, &list.Items[i])
			}
		case len(object.Object) > 0:
			objects = append(objects, object)
		}
	}
}

// apply applies a YAML stream in order. Objects that name no namespace go to the one given.
func (a *apiServer) apply(namespace, text string) error {
	return a.each(namespace, text, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(context.Background(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "e2e", Force: true})
		return err
	})
}

// remove undoes apply.
func (a *apiServer) remove(namespace, text string) error {
	return a.each(namespace, text, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		return client.Delete(context.Background(), object.GetName(), metav1.DeleteOptions{})
	})
}

func (a *apiServer) each(namespace, text string, act func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	objects, err := decodeObjects(text)
	if err != nil {
		return err
	}
	for _, object := range objects {
		client, err := a.clientFor(object, namespace)
		if err == nil {
			err = act(client, object)
		}
		if err != nil {
			return fmt.Errorf("%s/%s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// clientFor waits for the object's kind, whose definition may be a moment old.
func (a *apiServer) clientFor(object *unstructured.Unstructured, namespace string) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	var mapping *meta.RESTMapping
	err := poll(func() (err error) {
		mapping, err = a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			a.mapper.Reset()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return a.dynamic.Resource(mapping.Resource), nil
	}
	return a.dynamic.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), namespace)), nil
}
