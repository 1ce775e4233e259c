package sequence

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"argocd-helm-lifecycle/internal/kube/kubetest"
)

const (
	jobs     = "/apis/batch/v1/namespaces/shop/jobs/"
	pods     = "/api/v1/namespaces/shop/pods/"
	complete = `{status: {conditions: [{type: Complete, status: "True"}]}}`
	failed   = `{status: {conditions: [{type: Failed, status: "True"}]}}`
)

// chain has the Jobs a and b and the Pod c, of which a has started.
func chain(t *testing.T) (*kubetest.Server, *Sequence) {
	server := kubetest.New(t)
	server.Put(jobs+"self", "{spec: {backoffLimit: 6}}")
	server.Put(jobs+"a", "{}")
	server.Put(jobs+"b", `{metadata: {annotations: {helm-lifecycle/held: '{"parallelism": 3}'}}, spec: {parallelism: 0, activeDeadlineSeconds: 99}}`)
	server.Put(pods+"c", `{metadata: {annotations: {helm-lifecycle/held: '{}'}}, spec: {schedulingGates: [{name: own}, {name: helm-lifecycle/held}]}}`)
	return server, &Sequence{
		Client: server.Client, Self: Hook{"Job", "shop", "self"}, Timeout: time.Nanosecond, Log: slog.New(slog.DiscardHandler),
		Steps: [][]Hook{{{"Job", "shop", "a"}}, {{"Job", "shop", "b"}}, {{"Pod", "shop", "c"}}},
	}
}

func want(t *testing.T, server *kubetest.Server, path, part string) {
	t.Helper()
	text, err := yaml.Marshal(server.Get(path).Object)
	if flat := strings.Join(strings.Fields(string(text)), " ") + "."; err != nil || !strings.Contains(flat, part) {
		t.Errorf("%q is not in %s", part, flat)
	}
}

func wantFailure(t *testing.T, s *Sequence, part string) {
	t.Helper()
	if err := s.Run(t.Context()); err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want %q", err, part)
	}
}

func TestFailureStopsTheRest(t *testing.T) {
	server, s := chain(t)
	server.Put(jobs+"a", failed)
	wantFailure(t, s, "Job/a failed")
	want(t, server, jobs+"b", "helm-lifecycle/not-run: 'Job/a failed")
	want(t, server, jobs+"b", "activeDeadlineSeconds: 1 parallelism: 0")
	want(t, server, pods+"c", "phase: Failed")
	want(t, server, jobs+"self", "backoffLimit: 0")
}

func TestReleasedHookHasItsOwnSpec(t *testing.T) {
	server, s := chain(t)
	for _, hook := range []Hook{s.Steps[1][0], s.Steps[2][0]} {
		o, err := hook.read(t.Context(), s.Client)
		if err != nil || hook.release(t.Context(), s.Client, o) != nil {
			t.Fatal("cannot release", hook)
		}
	}
	want(t, server, jobs+"b", "spec: parallelism: 3.")
	want(t, server, pods+"c", "schedulingGates: - name: own.")
}

func TestTimeout(t *testing.T) {
	server, s := chain(t)
	server.Put(jobs+"a", complete)
	wantFailure(t, s, "Job/b did not finish within")
	want(t, server, jobs+"b", "activeDeadlineSeconds: 1 parallelism: 3")
	want(t, server, pods+"c", "reason: NotRun")
}

func TestRestartDoesNotNeedEarlierHooks(t *testing.T) {
	server, s := chain(t)
	server.Remove(jobs + "a")
	server.Put(jobs+"b", `{metadata: {annotations: {helm-lifecycle/held: null, helm-lifecycle/released: earlier}}}`)
	server.Put(jobs+"b", complete)
	server.Put(pods+"c", "{status: {phase: Succeeded}}")
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
}
