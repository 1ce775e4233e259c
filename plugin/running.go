package plugin

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/translate"
)

// running is a release as its cluster has it.
type running struct {
	objects []manifest.Object
	hooks   []manifest.Key
	// revision is the Helm CLI's, or 0.
	revision int
}

func (r running) digest() string {
	var texts strings.Builder
	for _, o := range r.objects {
		texts.WriteString(o.Text)
	}
	return texts.String()
}

// readRunning copies what the Application's status lists, and what the Helm CLI has recorded for the release.
func readRunning(ctx context.Context, client *kube.Client, app *application.Application, source application.Source) (running, error) {
	home := cmp.Or(app.Spec.Destination.Namespace, "default")
	helm, number, err := helmObjects(ctx, client, cmp.Or(source.Parameter("namespace"), home), app.ReleaseName(source))
	if err != nil {
		return running{}, fmt.Errorf("looking for a release of the Helm CLI: %w", err)
	}
	r, seen, resources := running{revision: number}, map[manifest.Key]bool{}, map[string]*metav1.APIResource{}
	for _, listed := range slices.Concat(app.Objects(), helm) {
		key, kind := listed.Key(home), listed.APIVersion+"/"+listed.Kind
		if seen[key] || key.Name == "" {
			continue
		}
		if seen[key] = true; resources[kind] == nil {
			if resources[kind], err = client.Resolve(ctx, listed.APIVersion, listed.Kind); err != nil {
				return r, fmt.Errorf("reading %s: %w", listed, err)
			}
		}
		if err := r.copy(ctx, client, resources[kind], key); err != nil {
			return r, fmt.Errorf("reading %s: %w", listed, err)
		}
	}
	if len(r.objects) == 0 {
		return r, fmt.Errorf("nothing of the Application is running in %s: check --destination-context; a new release needs no adoption", client.Config.Host)
	}
	return r, nil
}

// copy leaves out what is large and of no use to a lookup.
func (r *running) copy(ctx context.Context, client *kube.Client, resource *metav1.APIResource, key manifest.Key) error {
	if resource == nil {
		return nil
	}
	var fields manifest.Fields
	if err := client.Get(ctx, kube.RefTo(resource, key.Namespace, key.Name), &fields); err != nil {
		return kube.IgnoreNotFound(err)
	}
	metadata := manifest.Child(fields, "metadata")
	delete(fields, "status")
	delete(metadata, "managedFields")
	delete(metadata, "resourceVersion")
	delete(manifest.Child(metadata, "annotations"), corev1.LastAppliedConfigAnnotation)
	if key.Kind == "CustomResourceDefinition" {
		delete(manifest.Child(fields, "spec"), "versions")
	}
	o, err := manifest.Encode("", fields)
	if r.objects = append(r.objects, o); !translate.IsResource(o) {
		r.hooks = append(r.hooks, o.Key(""))
	}
	return err
}

// helmObjects reads a release as driver.decodeRelease of Helm 3.22 does.
func helmObjects(ctx context.Context, client *kube.Client, namespace, name string) ([]manifest.Object, int, error) {
	secretName, number, err := lookup.HelmRelease(ctx, client, namespace, name)
	if secretName == "" {
		return nil, 0, err
	}
	var secret corev1.Secret
	if err := client.Get(ctx, kube.Ref{Resource: kube.Secrets, Namespace: namespace, Name: secretName}, &secret); err != nil {
		return nil, 0, err
	}
	var release struct {
		Manifest string
		Hooks    []struct{ Manifest string }
	}
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	if err != nil || json.NewDecoder(text).Decode(&release) != nil {
		return nil, 0, fmt.Errorf("the Secret %s/%s is not in Helm's format", namespace, secretName)
	}
	documents := manifest.Split(release.Manifest)
	for _, hook := range release.Hooks {
		documents = append(documents, manifest.Split(hook.Manifest)...)
	}
	var objects []manifest.Object
	for _, document := range documents {
		o, err := manifest.Parse(secretName, document)
		if err != nil {
			return nil, 0, err
		}
		if o != nil {
			objects = append(objects, *o)
		}
	}
	objects, err = manifest.Flatten(objects)
	return objects, number, err
}
