//go:build e2e

package e2e

import (
	"context"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

const productImage = "helm-lifecycle:e2e"

// nodes stands in for the scheduler and the kubelets. A pod of the product's
// image runs as a process; any other pod plays the script in its arguments.
type nodes struct {
	cluster  *cluster
	stop     context.CancelFunc
	journals sync.Map // namespace to *journal; pods elsewhere are left pending
	// runtime, while it is set, runs the product's pods from the built image.
	runtime atomic.Pointer[containerRuntime]

	running map[types.UID]context.CancelFunc // touched by the informer's goroutine alone
}

func (c *cluster) startNodes() error {
	ctx, stop := context.WithCancel(context.Background())
	n := &nodes{cluster: c, stop: stop, running: map[types.UID]context.CancelFunc{}}
	c.nodes = n
	factory := informers.NewSharedInformerFactory(c.api, 0)
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { n.observe(ctx, pod, false) },
		UpdateFunc: func(_, pod any) { n.observe(ctx, pod, false) },
		DeleteFunc: func(pod any) { n.observe(ctx, pod, true) },
	})
	factory.Start(ctx.Done())
	return err
}

func (n *nodes) observe(ctx context.Context, object any, deleted bool) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return
	}
	value, _ := n.journals.Load(pod.Namespace)
	journal, followed := value.(*journal)
	cancel, started := n.running[pod.UID]
	switch {
	case deleted || pod.DeletionTimestamp != nil:
		if started {
			cancel()
		}
	case followed && !started && pod.Status.Phase == corev1.PodPending && len(pod.Spec.SchedulingGates) == 0:
		ctx, n.running[pod.UID] = context.WithCancel(ctx)
		go func() {
			if err := n.run(ctx, pod, journal); err != nil && ctx.Err() == nil {
				log.Printf("pod %s/%s: %v", pod.Namespace, pod.Name, err)
			}
		}()
	}
}

func (n *nodes) run(ctx context.Context, pod *corev1.Pod, journal *journal) error {
	if err := n.bindClaims(ctx, pod); err != nil {
		return err
	}
	if err := n.report(ctx, pod, corev1.PodRunning); err != nil {
		return err
	}
	if pod.Spec.Containers[0].Image == productImage {
		succeeded, err := n.execute(ctx, pod, journal)
		if err != nil {
			return err
		}
		return n.finish(ctx, pod, succeeded)
	}
	script := newScript(n.cluster.api, pod, journal)
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		end := journal.begin(script.name)
		succeeded := script.play(ctx)
		end(succeeded)
		return n.finish(ctx, pod, succeeded)
	}
	if !script.play(ctx) {
		return nil
	}
	journal.signal(script.name)
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}
	return n.report(ctx, pod, corev1.PodRunning, ready)
}

func (n *nodes) finish(ctx context.Context, pod *corev1.Pod, succeeded bool) error {
	if succeeded {
		return n.report(ctx, pod, corev1.PodSucceeded)
	}
	return n.report(ctx, pod, corev1.PodFailed)
}

func (n *nodes) report(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, conditions ...corev1.PodCondition) error {
	pods := n.cluster.api.CoreV1().Pods(pod.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil || live.UID != pod.UID {
			return err
		}
		live.Status.Phase, live.Status.Conditions = phase, conditions
		_, err = pods.UpdateStatus(ctx, live, metav1.UpdateOptions{})
		return err
	})
}

// bindClaims behaves as a storage class that waits for the first consumer.
func (n *nodes) bindClaims(ctx context.Context, pod *corev1.Pod) error {
	claims := n.cluster.api.CoreV1().PersistentVolumeClaims(pod.Namespace)
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		err := poll(func() error {
			_, err := claims.Patch(ctx, volume.PersistentVolumeClaim.ClaimName, types.MergePatchType,
				[]byte(`{"status": {"phase": "Bound"}}`), metav1.PatchOptions{}, "status")
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// commandOf returns the pod's command, with the rights of the pod's service account.
func (n *nodes) commandOf(pod *corev1.Pod) (command, error) {
	c, container := n.cluster, pod.Spec.Containers[0]
	if runtime := n.runtime.Load(); runtime != nil {
		return runtime.command(*pod, container)
	}
	kubeconfig := c.path("tmp", pod.Namespace+"."+pod.Name+".kubeconfig")
	if err := c.writeAccountKubeconfig(kubeconfig, c.api.config.Host, pod.Namespace, pod.Spec.ServiceAccountName); err != nil {
		return command{}, err
	}
	env, err := c.api.environment(pod.ObjectMeta, container)
	return command{
		path: c.path("bin", container.Command[0]),
		args: slices.Concat(container.Command[1:], container.Args),
		env:  append(env, "KUBECONFIG="+kubeconfig),
	}, err
}

// execute runs a pod of the product's image, and reports whether it succeeded.
func (n *nodes) execute(ctx context.Context, pod *corev1.Pod, journal *journal) (bool, error) {
	spec, err := n.commandOf(pod)
	if err != nil {
		return false, err
	}
	p, err := n.cluster.spawn(pod.Namespace+"."+pod.Name, spec)
	if err != nil {
		return false, err
	}
	journal.addSequence(p)
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.end(syscall.SIGTERM)
	}
	return p.cmd.ProcessState.Success(), nil
}
