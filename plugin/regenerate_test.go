package plugin

import (
	"testing"

	"argocd-helm-lifecycle/plugin/request"
)

func (s *site) regenerate(name, token string) {
	s.request.Regenerate = []request.Regeneration{{Kind: "secret", Name: name, Token: token}}
}

func wantNew(t *testing.T, password string, earlier ...string) {
	t.Helper()
	for _, old := range append(earlier, "") {
		if password == old {
			t.Fatalf("the password is %q, want a new one", password)
		}
	}
}

func TestRegenerateRotatesOnce(t *testing.T) {
	s := newSite(t)
	first := s.deploy().password()

	s.regenerate("shop-database", "june")
	previewed := s.generate().password()
	wantNew(t, previewed, first)
	rotation := s.deploy()
	equal(t, rotation.password(), previewed)
	equal(t, rotation.text("shop-key"), "")
	s.wantJobs(rotation, "migrate-2")
	equal(t, s.deploy().password(), previewed)

	s.request.Values = "replicas: 2"
	equal(t, s.deploy().password(), previewed)

	s.regenerate("shop-database", "july")
	third := s.deploy().password()
	wantNew(t, third, first, previewed)

	// Neither a revert of that commit nor the end of the parameter is a request.
	s.regenerate("shop-database", "june")
	equal(t, s.deploy().password(), third)
	s.request.Regenerate = nil
	equal(t, s.deploy().password(), third)
}

func TestRegenerateWaitsForItsSync(t *testing.T) {
	s := newSite(t)
	first := s.deploy().password()

	s.regenerate("shop-database", "june")
	s.generate()
	s.request.Regenerate, s.request.Values = nil, "replicas: 2"
	equal(t, s.deploy().password(), first)

	s.regenerate("shop-database", "june")
	s.generate()
	s.request.Values = "replicas: 3"
	wantNew(t, s.deploy().password(), first)
}

func TestRegenerateFromBeforeTheInstallAsksForNothing(t *testing.T) {
	s := newSite(t)
	s.regenerate("shop-database", "june")
	first := s.deploy().password()
	s.request.Values = "replicas: 2"
	equal(t, s.deploy().password(), first)
}

func TestRollbackOnRevertKeepsARotatedPassword(t *testing.T) {
	s := newSite(t)
	s.request.RollbackOnRevert = true
	leaked := s.deploy().password()
	s.regenerate("shop-database", "june")
	rotated := s.deploy().password()
	wantNew(t, rotated, leaked)

	s.request.Regenerate = nil
	equal(t, s.deploy().password(), rotated)
}

func TestRegenerateRefusesWhatWouldRotateNothing(t *testing.T) {
	const lookedUp = `{{ $live := lookup "v1" "Secret" "sales" "extra" }}
apiVersion: v1
kind: Secret
`
	for name, test := range map[string]struct{ template, entry, want string }{
		"a wrong name": {"", "shop-databse", "does not look up secret/shop-databse"},
		"no lookup":    {"", "shop-key", "reinstall"},
		"an install hook": {
			lookedUp + "metadata: {name: extra, annotations: {helm.sh/hook: pre-install}}\n" + `data: {key: {{ dig "data" "key" (randAlpha 9 | b64enc) $live }}}`,
			"extra", "a hook that this upgrade does not run",
		},
		"a value that is not generated": {lookedUp + "metadata: {name: extra}\nstringData: {key: from-values}", "extra", "comes out as it is"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("templates/extra.yaml", test.template)
			first := s.deploy().password()
			s.regenerate(test.entry, "june")
			s.wantError("parameter regenerate", test.want)

			s.request.Regenerate = nil
			equal(t, s.generate().password(), first)
		})
	}
}

func TestRegenerateExplainsAChartThatGeneratesOnlyInAnInstall(t *testing.T) {
	s := newSite(t)
	s.write("templates/strict.yaml", `{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "sales" "shop-database")) }}{{ fail "give the password" }}{{ end }}`)
	first := s.deploy().password()
	s.regenerate("shop-database", "june")
	s.wantError("give the password", "always-install")

	s.request.AlwaysInstall = true
	rotation := s.deploy()
	wantNew(t, rotation.password(), first)
	equal(t, rotation.text("shop-key"), "")
}
