package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/application"
)

const (
	// pageSize bounds how many whole Applications are in memory at once.
	pageSize = 50
	// pageTimeout turns an API server that never answers into an error that is reported.
	pageTimeout = time.Minute
)

// follow feeds the watcher with every state of every Application that it may see.
func (w *Watcher) follow(ctx context.Context) {
	client, err := dynamic.NewForConfig(w.store.Client.Config)
	if err != nil {
		w.metrics.sight.setApplications(err, false)
		w.failed(ctx, "cannot make a client", err)
		return
	}
	f := &feed{watcher: w, all: client.Resource(kube.Applications)}
	source := &cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}
	reflector := cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, f), nil, f, cache.ReflectorOptions{})
	for wait := firstRetry; pause(ctx, wait); {
		if err := reflector.ListAndWatchWithContext(ctx); err != nil {
			f.note(err)
			w.failed(ctx, "cannot watch Applications: the account needs get, list and watch on them", err)
			wait = min(2*wait, slowestRetry)
		} else {
			wait = firstRetry
		}
	}
}

// feed is the reflector's source and its store. It keeps nothing itself.
type feed struct {
	watcher *Watcher
	all     dynamic.NamespaceableResourceInterface
	// scope is the namespace that was listed, or NamespaceAll.
	scope string
}

// slim is an Application in a form that the reflector can list.
type slim struct {
	metav1.PartialObjectMetadata
	app *application.Application
}

// IsWatchListSemanticsUnSupported has the reflector list by pages, which can be slimmed one at a time.
func (*feed) IsWatchListSemanticsUnSupported() bool { return true }

// list covers all namespaces if RBAC allows it, and else Argo CD's own.
func (f *feed) list(ctx context.Context, asked metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	options := metav1.ListOptions{Limit: pageSize, Continue: asked.Continue}
	firstPage := options.Continue == ""
	if firstPage {
		f.scope = metav1.NamespaceAll
	}
	page, err := f.all.Namespace(f.scope).List(ctx, options)
	if apierrors.IsForbidden(err) && firstPage {
		f.scope = f.watcher.store.Client.Namespace
		page, err = f.all.Namespace(f.scope).List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	list := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()}}
	for i := range page.Items {
		if app := f.decode(&page.Items[i]); app != nil {
			list.Items = append(list.Items, &slim{app: app})
		}
	}
	return list, nil
}

// watch notes its own failures, as the reflector retries some of them for ever and returns nothing.
func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := f.all.Namespace(f.scope).Watch(ctx, options)
	f.note(err)
	return events, err
}

// note records whether Applications are being followed.
func (f *feed) note(err error) {
	f.watcher.metrics.sight.setApplications(err, f.scope != metav1.NamespaceAll)
}

// decode returns nil for an Application that cannot be read, so that it stops no other.
func (f *feed) decode(object any) *application.Application {
	if listed, ok := object.(*slim); ok {
		return listed.app
	}
	whole, _ := object.(*unstructured.Unstructured)
	var app application.Application
	data, err := json.Marshal(whole.Object)
	if err == nil {
		err = json.Unmarshal(data, &app)
	}
	if err != nil {
		f.watcher.failed(context.Background(), "cannot read an Application", err, "application", fmt.Sprint(whole.GetNamespace(), "/", whole.GetName()))
		return nil
	}
	return &app
}

func (f *feed) Add(object any) error { return f.Update(object) }

func (f *feed) Update(object any) error {
	if app := f.decode(object); app != nil {
		f.watcher.changed(app, false)
	}
	return nil
}

func (f *feed) Delete(object any) error {
	if app := f.decode(object); app != nil {
		f.watcher.changed(app, false)
		f.watcher.removed(app.Instance(f.watcher.store.Client.Namespace))
	}
	return nil
}

// Replace takes a whole listing. What it lacks was deleted while nothing was watching.
func (f *feed) Replace(objects []any, _ string) error {
	w := f.watcher
	w.mutex.Lock()
	gone := maps.Clone(w.apps)
	w.mutex.Unlock()
	first := true
	select {
	case <-w.listed:
		first = false
	default:
	}
	for _, object := range objects {
		app := f.decode(object)
		delete(gone, app.Instance(w.store.Client.Namespace))
		w.changed(app, first)
	}
	for name := range gone {
		w.removed(name)
	}
	if first {
		// A watch that is then refused corrects this. The first report must not find the listing under way.
		f.note(nil)
		w.log.Info("watching", "applications", len(objects), "allNamespaces", f.scope == metav1.NamespaceAll)
		w.startCatchUp()
		close(w.listed)
	}
	return nil
}

func (*feed) Resync() error { return nil }
