package contract

import (
	"slices"
	"testing"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	"github.com/argoproj/gitops-engine/pkg/sync/hook/helm"
	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"
)

func TestHookPhases(t *testing.T) {
	for name, test := range map[string]struct {
		parameters []parameter
		want       map[string][]common.HookType
	}{
		"defaults": {nil, map[string][]common.HookType{
			"users": {common.HookTypePreSync}, "schema": {common.HookTypePreSync}, "seed": {common.HookTypeSync}, "facts": nil, "purge": nil,
		}},
		"wait and tests": {[]parameter{text("wait", "true"), text("tests", "true")}, map[string][]common.HookType{
			"seed": {common.HookTypePostSync}, "smoke": {common.HookTypePostSync},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			objects := rendered(t, newApplication(t, test.parameters...))
			for name, want := range test.want {
				if got := hook.Types(objects[name]); !slices.Equal(got, want) {
					t.Errorf("%s runs in %v, want %v", name, got, want)
				}
			}
			for name, object := range objects {
				if helm.IsHook(object) || helm.Weight(object) != 0 || len(helm.DeletePolicies(object)) > 0 {
					t.Errorf("Argo CD would still act on Helm's annotations of %s", name)
				}
			}
		})
	}
}

func TestHookOrderAndCleanUp(t *testing.T) {
	objects := rendered(t, newApplication(t))
	wave := func(name string) int { return syncwaves.Wave(objects[name]) }
	if wave("users") >= wave("schema") {
		t.Errorf("weight -5 is in wave %d, and weight 5 in wave %d", wave("users"), wave("schema"))
	}
	if wave("seed") != wave("facts") {
		t.Errorf("the post hook is in wave %d, the resources in wave %d", wave("seed"), wave("facts"))
	}
	policies := hook.DeletePolicies(objects["schema"])
	slices.Sort(policies)
	if want := []common.HookDeletePolicy{common.HookDeletePolicyBeforeHookCreation, common.HookDeletePolicyHookSucceeded}; !slices.Equal(policies, want) {
		t.Errorf("hook-succeeded became %v, want %v", policies, want)
	}
	// The controller, not the engine, matches delete hooks: by the whole value, before 3.3.
	if purge := objects["purge"]; !hook.IsHook(purge) || purge.GetAnnotations()[common.AnnotationKeyHook] != "PostDelete" {
		t.Errorf("the post-delete hook has %v", purge.GetAnnotations())
	}
}
