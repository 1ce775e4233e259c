package translate

import (
	"slices"

	"argocd-helm-lifecycle/internal/manifest"
)

// spareAPIServices marks the APIServices that a sync would wait for only
// because a hook shares their wave. Helm does not wait for one, and it can stay
// unavailable while its pods are ready: the API server may have no route to them.
func (p *Plan) spareAPIServices() error {
	if p.firstRules() || p.Options.Wait {
		return nil
	}
	// A repeated sync of any revision is an upgrade, and must find the same resources.
	hooksOf := func(stage Stage) []*Item {
		return slices.Concat(p.hooksOf(p.Options.Rendered, stage), p.hooksOf(upgrade, stage))
	}
	_, _, hasPostSync := p.waves(PostSyncPhase)
	healthExpected := hasPostSync || len(hooksOf(Test)) > 0
	endsWithHook := len(hooksOf(Post)) > 0 || slices.ContainsFunc(p.Items, func(i *Item) bool { return i.expires })
	if healthExpected || !endsWithHook {
		return nil
	}
	// A wave before the last is the chart's own request to wait.
	_, last := p.resourceWaves()
	for _, i := range p.withRole(Resource) {
		if isAPIService(i.Object) && i.Wave == last {
			i.notAwaited = true
			i.note("not waited for, as under Helm")
		}
	}
	return nil
}

func isAPIService(o manifest.Object) bool { return o.Is("apiregistration.k8s.io", "APIService") }
