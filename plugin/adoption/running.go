package adoption

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/store"
)

// running is a release as its cluster has it.
type running struct {
	objects []manifest.Object
	hooks   []manifest.Key
	// borrowed are the objects that the chart looks up, and that nothing shows to be the release's.
	borrowed []store.Carried
	// inventory names the other Secrets and ConfigMaps of the namespace.
	inventory []manifest.Key
	// revision is the highest that the Helm CLI or a record in the namespace has, or 0.
	revision int
}

func (r running) digest() string {
	var texts strings.Builder
	for _, o := range r.objects {
		texts.WriteString(o.Text)
	}
	for _, o := range r.borrowed {
		texts.WriteString(o.Body)
	}
	return texts.String()
}

// search gathers the names of what may belong to a release. No one source has
// them all: a kept Secret that the chart renders only while its lookup finds
// none is in neither the status nor Helm's last record.
type search struct {
	Adoption
	state *store.State
	// home is the destination's namespace, and stamp what Helm marks the release's resources with.
	home  string
	stamp lookup.Stamp

	own, lookedUp, others []manifest.Object
	revision              int
}

func (a Adoption) readRunning(ctx context.Context, source application.Source, state *store.State) (running, error) {
	s := &search{Adoption: a, state: state, home: cmp.Or(a.App.Spec.Destination.Namespace, "default"), own: a.App.Objects()}
	s.stamp = lookup.Stamp{Release: a.App.ReleaseName(source), Namespace: cmp.Or(source.Parameter("namespace"), s.home)}
	for _, step := range []func(context.Context) error{s.addHelmRecord, s.addNamespace, s.addStored} {
		if err := step(ctx); err != nil {
			return running{}, err
		}
	}
	r, err := s.copyAll(ctx)
	if err == nil && len(r.objects)+len(r.borrowed) == 0 {
		err = fmt.Errorf("nothing of the Application is running in %s: check --destination-context; a new release needs no adoption", a.Destination.Config.Host)
	}
	return r, err
}

// addHelmRecord adds what the Helm CLI has recorded for the release's last revision.
func (s *search) addHelmRecord(ctx context.Context) error {
	name, number, err := lookup.HelmRelease(ctx, s.Destination, s.stamp.Namespace, s.stamp.Release)
	var secret corev1.Secret
	if name != "" && err == nil {
		err = s.Destination.Get(ctx, kube.Ref{Resource: kube.Secrets, Namespace: s.stamp.Namespace, Name: name}, &secret)
	}
	if err != nil {
		return fmt.Errorf("looking for a release of the Helm CLI: %w", err)
	}
	if name == "" {
		return nil
	}
	objects, err := helm.RecordObjects(name, secret.Data["release"])
	if err != nil {
		return fmt.Errorf("reading the Secret %s/%s: %w", s.stamp.Namespace, name, err)
	}
	s.own, s.revision = append(s.own, objects...), number
	return nil
}

// addNamespace sorts the namespace's Secrets and ConfigMaps, where generated values are kept, by their metadata.
func (s *search) addNamespace(ctx context.Context) error {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
		items, err := s.Destination.ListMetadata(ctx, kube.Ref{Resource: resource, Namespace: s.home}, "owner!=helm")
		if err != nil {
			return fmt.Errorf("listing the %ss of namespace %s: %w", kind, s.home, err)
		}
		for _, item := range items {
			o := manifest.Object{APIVersion: "v1", Kind: kind, Namespace: s.home, Name: item.Name}
			stamp := lookup.Stamp{Release: item.Annotations[lookup.ReleaseAnnotation], Namespace: item.Annotations[lookup.NamespaceAnnotation]}
			switch {
			case protocol.IsMarker(item.Name):
				s.revision = max(s.revision, protocol.ParseName(protocol.RecordPrefix, s.state.Release.Name, item.Name).Number)
			case stamp == s.stamp:
				s.own = append(s.own, o)
			default:
				s.others = append(s.others, o)
			}
		}
	}
	return nil
}

// addStored asks the chart, by way of the renders that the store knows of, what it makes and what it looks up.
func (s *search) addStored(ctx context.Context) error {
	stored, err := s.Store.Entries(ctx, s.state.Release)
	if err != nil {
		return err
	}
	queries := slices.Clone(s.state.Asked)
	for _, one := range stored {
		entry, err := s.Store.Entry(ctx, s.state.Release, one.Record)
		if err != nil {
			return err
		}
		if entry == nil {
			continue
		}
		objects, err := manifest.Flatten(entry.Objects)
		if err != nil {
			return err
		}
		s.own = append(s.own, slices.DeleteFunc(objects, s.isNotWorthCopying)...)
		for _, carried := range entry.Carried {
			if carried.Borrowed {
				s.lookedUp = append(s.lookedUp, carried.Object)
			} else if !s.isNotWorthCopying(carried.Object) {
				s.own = append(s.own, carried.Object)
			}
		}
		for _, answer := range entry.Answers {
			queries = append(queries, answer.Query)
		}
	}
	for _, q := range queries {
		s.lookedUp = append(s.lookedUp, manifest.Object{APIVersion: q.APIVersion, Kind: q.Kind, Namespace: q.Namespace, Name: q.Name})
	}
	// A chart must not get, through a person's credentials, what lies outside its own namespace.
	s.lookedUp = slices.DeleteFunc(s.lookedUp, func(o manifest.Object) bool { return o.Namespace != s.home })
	return nil
}

// isNotWorthCopying also keeps a chart that was only previewed from naming another namespace's objects as its own.
func (s *search) isNotWorthCopying(o manifest.Object) bool {
	isRun := hook.Runs(o) && !hook.IsResource(o)
	return isRun || o.Key(s.home).Namespace != s.home
}

func (s *search) copyAll(ctx context.Context) (running, error) {
	r, seen := running{revision: s.revision}, map[manifest.Key]bool{}
	reader := reader{client: s.Destination, resources: map[string]*metav1.APIResource{}}
	for i, wanted := range slices.Concat(s.own, s.lookedUp) {
		key := wanted.Key(s.home)
		if seen[key] || key.Name == "" {
			continue
		}
		seen[key] = true
		o, err := reader.read(ctx, wanted.APIVersion, key)
		switch {
		case err != nil:
			return r, fmt.Errorf("reading %s: %w", wanted, err)
		case o == nil:
		case i >= len(s.own):
			r.borrowed = append(r.borrowed, store.Carried{Object: *o, Body: o.Text, Borrowed: true})
		case hook.IsResource(*o):
			r.objects = append(r.objects, *o)
		default:
			r.objects, r.hooks = append(r.objects, *o), append(r.hooks, o.Key(""))
		}
	}
	for _, o := range s.others {
		if key := o.Key(s.home); !seen[key] {
			r.inventory = append(r.inventory, key)
		}
	}
	return r, nil
}

// reader copies objects out of a cluster.
type reader struct {
	client    *kube.Client
	resources map[string]*metav1.APIResource
}

// read returns nil for an object that is not there. It leaves out what is large and of no use to a lookup.
func (r reader) read(ctx context.Context, apiVersion string, key manifest.Key) (*manifest.Object, error) {
	kind := apiVersion + "/" + key.Kind
	if r.resources[kind] == nil {
		resource, err := r.client.Resolve(ctx, apiVersion, key.Kind)
		if resource == nil {
			return nil, err
		}
		r.resources[kind] = resource
	}
	var fields manifest.Fields
	if err := r.client.Get(ctx, kube.RefTo(r.resources[kind], key.Namespace, key.Name), &fields); err != nil {
		return nil, kube.IgnoreNotFound(err)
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
	return &o, err
}
