package plugin

import (
	"context"

	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/store"
)

// followsAPIs is false under api-versions, with which templates do not see the cluster's.
func (rel *release) followsAPIs() bool {
	return rel.request.FollowCapabilities && len(rel.request.APIVersions) == 0
}

// followAPIs returns the digest that the inputs go by, given the APIs that have arrived since they were rendered.
//
// The digest holds still from the request for a sync until its end. Argo CD
// fetches the manifests again at each step, and the sync may itself define an API.
func (rel *release) followAPIs(state *store.State, base string) string {
	status := rel.status
	switch {
	case !rel.followsAPIs():
		return base
	case status.Applying() && state.APIs.Base(status.Sync.Record.Digest) == base:
		return status.Sync.Record.Digest
	case status.RollingBack:
		return state.APIs.LastUsed(base, usedDigests(state))
	case status.Busy:
		return state.APIs.Offered(base)
	}
	digest, log := state.APIs.Follow(base, usedDigests(state), rel.request.ClusterAPIs)
	state.APIs = log
	return digest
}

// noteAPIs remembers those that a render asked for and did not find.
func (r *rendering) noteAPIs(ctx context.Context, result chart.Result) error {
	var absent []string
	for api, found := range result.APIs {
		if !found {
			absent = append(absent, api)
		}
	}
	if !r.followsAPIs() || absent == nil {
		return nil
	}
	_, err := r.store.Update(ctx, r.id, true, func(state *store.State) {
		state.APIs = state.APIs.Note(r.decision.Record.Digest, usedDigests(state), absent)
	})
	return err
}

func usedDigests(state *store.State) (digests []string) {
	for _, use := range state.Ledger.Uses {
		digests = append(digests, use.Record.Digest)
	}
	return digests
}
