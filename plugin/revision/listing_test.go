package revision

import (
	"testing"

	"argocd-helm-lifecycle/internal/argo"
)

func TestWhatAFirstComparisonShows(t *testing.T) {
	secret := argo.Resource{Kind: "Secret", Namespace: "shop", Name: "password", Status: "OutOfSync"}
	web := argo.Resource{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web", Status: "OutOfSync"}
	missing := func(r argo.Resource) argo.Resource {
		r.Health.Status = "Missing"
		return r
	}
	for _, test := range []struct {
		name      string
		health    string
		resources []argo.Resource
		presence  Presence
		occupied  bool
	}{
		{"2.12, empty", "Missing", []argo.Resource{missing(secret), missing(web)}, Missing, false},
		{"2.12, a Secret has no health unless it is missing", "Missing", []argo.Resource{secret, missing(web)}, Present, true},
		{"3.1, empty, and no kind has a health", "Healthy", []argo.Resource{secret}, Unknown, false},
		{"3.x, empty", "Missing", []argo.Resource{secret, web}, Missing, false},
		{"3.x, the Deployment is there", "Healthy", []argo.Resource{secret, web}, Unknown, true},
		{"nothing is listed", "Healthy", nil, Unknown, false},
	} {
		got := readListing(argo.Report{
			Destination: argo.Destination{Namespace: "shop"}, Comparison: argo.Comparison{Health: test.health, Resources: test.resources},
		})
		if got.presence != test.presence || got.occupied != test.occupied {
			t.Errorf("%s: presence %d, occupied %t", test.name, got.presence, got.occupied)
		}
	}
}
