package remote

import (
	"path/filepath"
	"testing"
)

func TestPolicyRules(t *testing.T) {
	rules, err := loadPolicy(writeFile(t, t.TempDir(), "policy.yaml", `
rules:
  - projects: ["*"]
    repositories: [https://public.invalid]
  - projects: [shop, team-*]
    repositories: [https://private.invalid/shop/, registry.invalid/charts/shop]
---
rules: [{projects: [platform], repositories: ["*"]}]
`))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		project, url string
		allowed      bool
	}{
		{"", "https://PUBLIC.invalid:443/any", true},
		{"", "https://private.invalid/shop/a", false},
		{"other", "https://private.invalid/shop/a", false},
		{"team-a", "https://private.invalid/shop/a", true},
		{"shop", "oci://registry.invalid/charts/shop", true},
		{"platform", "http://anywhere.invalid", true},
		{"shop", "oci://registry.invalid/charts/shopping", false},
		{"shop", "http://public.invalid/a", false},
		{"shop", "https://public.invalid:8443/a", false},
		{"shop", "https://public.invalid.other.invalid/a", false},
		{"shop", "https://public.invalid@other.invalid/a", false},
		{"shop", "https://private.invalid/shop/../bank", false},
		{"shop", "https://private.invalid/shop/%2e%2e/bank", false},
		{"shop", "https://private.invalid/shop/%252e%252e/bank", false},
		{"shop", "https://private.invalid/shop/..;/bank", false},
	} {
		target, err := parseAddress(test.url)
		if err != nil {
			t.Fatal(err)
		}
		if err := rules.check(test.project, target); (err == nil) != test.allowed {
			t.Errorf("project %q, %s: got %v, want allowed = %t", test.project, test.url, err, test.allowed)
		}
	}
}

func TestPolicyGuardsTheCache(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		configure(t, policyVariable, "rules: [{projects: [shop], repositories: ['"+repository+"']}]")
		setLogin(t, repository, password, "")
		wantChart(t, "shop", repository, "1.0.0", "1.0.0")
		wantError(t, chartError(t, "bank", repository, "1.0.0"), repository, `project "bank" may not`)
		wantError(t, chartError(t, "bank", "@team", "1.0.0"), `project "bank" may not`)
		wantError(t, chartError(t, "", repository, "1.0.0"), "project is not known")

		client := FromEnv("shop")
		_, err := client.Chart(t.Context(), repository, "../bank/ledger", "1.0.0")
		wantError(t, err, "not a chart name")
		_, err = client.File(t.Context(), s.URL+"/bank/values.yaml")
		wantError(t, err, "may not")
	})
}

func TestUnusablePolicyAllowsNothing(t *testing.T) {
	isolate(t)
	s := newServer(t)
	for content, want := range map[string]string{
		"":                            "may not",
		"rule: []":                    "field rule not found",
		"rules: [{projects: [shop]}]": "rule 1: it needs both",
		"rules: [{projects: ['['], repositories: ['*']}]":                 "syntax error",
		"rules: [{projects: [a], repositories: ['https://a.invalid/*']}]": "leave out the *",
	} {
		configure(t, policyVariable, content)
		wantError(t, chartError(t, "shop", s.URL, "1.0.0"), policyVariable, want)
	}
	t.Setenv(policyVariable, filepath.Join(t.TempDir(), "absent.yaml"))
	wantError(t, chartError(t, "shop", s.URL, "1.0.0"), "absent.yaml")
	if len(s.requests) != 0 {
		t.Errorf("the server was asked for %v", s.requests)
	}
}
