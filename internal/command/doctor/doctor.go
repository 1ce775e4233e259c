// Package doctor checks an installation from outside, with the caller's credentials.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/store"
)

const (
	sidecarName = "helm-lifecycle"
	watchName   = "helm-lifecycle-watch"
	tokenPath   = "/var/run/secrets/kubernetes.io/serviceaccount" //nolint:gosec // a path
	reinstall   = "apply the kustomize component or the argo-helm values again, as docs/install.md shows"
	// staleAfter is several of watch's reports.
	staleAfter = 2 * time.Minute
)

// Result is the outcome of one check, which has failed if there is a Fix.
type Result struct{ Check, Finding, Fix string }

func pass(format string, args ...any) Result { return Result{Finding: fmt.Sprintf(format, args...)} }

func fail(fix, format string, args ...any) Result {
	return Result{Finding: fmt.Sprintf(format, args...), Fix: fix}
}

func unreadable(err error) Result {
	return fail("run doctor with credentials that may read this, once the API server answers", "it could not be checked: %v", err)
}

// Run returns every check's result. With no namespace for the store, it takes the sidecar's.
func Run(ctx context.Context, s store.Store) ([]Result, error) {
	i, err := inspect(ctx, s.Client)
	if err != nil {
		return nil, err
	}
	s.Namespace = cmp.Or(s.Namespace, store.Namespace(i.getenv(ctx, i.sidecar)))
	i.store = s
	var results []Result
	for _, check := range []struct {
		name string
		run  func(context.Context) Result
	}{
		{"sidecar", i.checkSidecar}, {"token", i.checkToken}, {"rbac", i.checkRights}, {"store", i.checkStore},
		{"image", i.checkImage}, {"watch", i.checkWatch}, {"sync-timeout", i.checkSyncTimeout}, {"delete-hooks", i.checkDeleteHooks},
	} {
		result := check.run(ctx)
		result.Check = check.name
		results = append(results, result)
	}
	return results, nil
}

func (i *installation) checkSidecar(ctx context.Context) Result {
	if i.sidecar == nil {
		return fail(reinstall, "Deployment %s has no container %s", i.repoServer.Metadata.Name, sidecarName)
	}
	if !strings.Contains(strings.Join(slices.Concat(i.sidecar.Command, i.sidecar.Args), " "), "argocd-cmp-server") {
		return fail("set its command to /var/run/argocd/argocd-cmp-server", "container %s does not run argocd-cmp-server", sidecarName)
	}
	sockets := cmp.Or(i.getenv(ctx, i.sidecar)("ARGOCD_PLUGINSOCKFILEPATH"), "/home/argocd/cmp-server/plugins")
	if !mounts(i.sidecar, sockets) {
		return fail("mount the repo-server's volume `plugins` at "+sockets, "the repo-server cannot reach the socket of container %s", sidecarName)
	}
	if pod, trouble := i.stuck(ctx, sidecarName); trouble != "" {
		return fail("read `kubectl describe pod "+pod+"`, and check that the image can be pulled", "container %s is in %s", sidecarName, trouble)
	}
	return pass("Deployment %s runs it from %s", i.repoServer.Metadata.Name, i.sidecar.Image)
}

func (i *installation) checkToken(ctx context.Context) Result {
	automount := i.repoServer.Spec.Template.Spec.AutomountServiceAccountToken
	if automount == nil {
		var account corev1.ServiceAccount
		if err := i.client.Get(ctx, i.core("serviceaccounts", i.account()), &account); err != nil {
			return unreadable(err)
		}
		automount = cmp.Or(account.AutomountServiceAccountToken, new(true))
	}
	if *automount {
		return fail("set automountServiceAccountToken to false on the pod, and mount a projected token in the plugin's two containers",
			"every container of the repo-server has a token that can read the store")
	}
	for _, c := range []*corev1.Container{i.sidecar, i.watch} {
		if c == nil {
			return fail(reinstall, "a container that needs the token is missing")
		}
		if !mounts(c, tokenPath) && i.getenv(ctx, c)("KUBECONFIG") == "" {
			return fail("mount the volume helm-lifecycle-token at "+tokenPath, "container %s has no service account token", c.Name)
		}
	}
	return pass("mounted in the plugin's two containers")
}

func (i *installation) checkRights(ctx context.Context) Result {
	namespace := i.client.Namespace
	var missing []string
	for _, need := range []struct{ namespace, group, resource, verbs string }{
		{namespace, kube.Applications.Group, kube.Applications.Resource, "get list watch"},
		{i.store.Namespace, "", kube.Secrets.Resource, "get list create update delete"},
	} {
		for verb := range strings.FieldsSeq(need.verbs) {
			review := authorizationv1.SubjectAccessReview{
				TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"},
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:" + namespace + ":" + i.account(),
					Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
					ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: need.namespace, Group: need.group, Resource: need.resource, Verb: verb},
				},
			}
			reviews := kube.Ref{Resource: authorizationv1.SchemeGroupVersion.WithResource("subjectaccessreviews")}
			if err := i.client.Create(ctx, reviews, review, &review); err != nil {
				return unreadable(err)
			}
			if !review.Status.Allowed {
				missing = append(missing, verb+" "+need.resource+" in "+need.namespace)
			}
		}
	}
	if missing != nil {
		return fail("bind the Roles in manifests/component/rbac.yaml and store.yaml to that account",
			"service account %s may not %s", i.account(), strings.Join(missing, ", "))
	}
	return pass("service account %s may read Applications and use the store", i.account())
}

func (i *installation) checkStore(ctx context.Context) Result {
	name := i.store.Namespace
	if err := i.client.Get(ctx, kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: name}, nil); kube.IgnoreNotFound(err) != nil {
		return unreadable(err)
	} else if err != nil {
		return fail("create it, or correct "+store.NamespaceVariable+" in both containers", "namespace %s does not exist", name)
	}
	if name == i.client.Namespace {
		return fail("give the store a namespace of its own with "+store.NamespaceVariable, "it shares Argo CD's namespace, whose Secrets the plugin can then read")
	}
	if other := store.Namespace(i.getenv(ctx, i.watch)); i.watch != nil && other != name {
		return fail("set "+store.NamespaceVariable+" alike in both containers", "the sidecar uses namespace %s, and watch uses %s", name, other)
	}
	states, err := i.store.States(ctx, "")
	if err != nil {
		return fail("do as the message says", "%v", err)
	}
	return pass("namespace %s, releases: %d", name, len(states))
}

func (i *installation) checkImage(ctx context.Context) Result {
	switch image := i.getenv(ctx, i.sidecar)("HELM_LIFECYCLE_IMAGE"); image {
	case "", "argocd-helm-lifecycle":
		return fail("set HELM_LIFECYCLE_IMAGE on container "+sidecarName+" to the plugin's image, as destination clusters can pull it",
			"no image is set for the sequence Job, so a chart with several post hooks cannot render")
	default:
		return pass("the sequence Job runs %s", image)
	}
}

func (i *installation) checkWatch(ctx context.Context) Result {
	const redis = "give container " + watchName + " the repo-server's Redis flags and variables"
	if i.watch == nil {
		return fail(reinstall, "Deployment %s has no container %s", i.repoServer.Metadata.Name, watchName)
	}
	report, err := i.store.Report(ctx)
	switch {
	case err != nil:
		return unreadable(err)
	case report == nil || time.Since(report.Time) > staleAfter:
		return fail("read `kubectl logs deployment/"+i.repoServer.Metadata.Name+" -c "+watchName+"`", "it has not reported in the last %s", staleAfter)
	case report.Error != "":
		return fail(redis, "it cannot read Redis: %s", report.Error)
	case report.Applications == 0:
		return pass("it reaches Redis; run doctor again once there is an Application whose key it can look for")
	case report.Cached == 0:
		return fail(redis+"; if they match, refresh an Application and try again in a minute",
			"it finds no cache key for any of %d Applications", report.Applications)
	}
	return pass("it has found the cache keys of %d of %d Applications", report.Cached, report.Applications)
}

func (i *installation) checkSyncTimeout(ctx context.Context) Result {
	const key = "controller.sync.timeout.seconds"
	seconds, _ := strconv.Atoi(i.controllerSetting(ctx, "--sync-timeout", "ARGOCD_APPLICATION_CONTROLLER_SYNC_TIMEOUT", key))
	if seconds <= 0 {
		return fail("set "+key+` in argocd-cmd-params-cm to more than your longest sync, such as "7200", and restart the controller`,
			"a sync whose workloads wait for a failed hook never ends")
	}
	return pass("a sync ends after %s", time.Duration(seconds)*time.Second)
}

func (i *installation) checkDeleteHooks(ctx context.Context) Result {
	const key = "controller.cluster.cache.batch.events.processing"
	if !strings.EqualFold(i.controllerSetting(ctx, "", "ARGOCD_CLUSTER_CACHE_BATCH_EVENTS_PROCESSING", key), "false") {
		return fail("set "+key+` to "false" in argocd-cmd-params-cm, and restart the controller`,
			"the controller batches events, and so may not wait for delete hooks")
	}
	return pass("the controller does not batch events")
}
