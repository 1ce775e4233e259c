package plugin

import (
	"fmt"
	"strings"
	"testing"
)

// find renders a new revision that prints one lookup.
func (s *site) find(arguments string) string {
	s.t.Helper()
	s.write("templates/found.yaml", fmt.Sprintf(`{{ $f := lookup %s }}{apiVersion: v1, kind: Found, metadata: {name: found},
 found: "{{ range ternary $f.items (list $f) (hasKey $f "items") }}{{ dig "metadata" "name" "" . }} {{ end }}"}`, arguments))
	_, found, _ := strings.Cut(s.generate().text("found"), `found: "`)
	return strings.TrimSpace(strings.TrimSuffix(found, "\"}\n"))
}

func TestLookupFromTheStore(t *testing.T) {
	s := newSite(t)
	s.write("templates/role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}")
	s.deploy()
	for arguments, want := range map[string]string{
		`"v1" "Secret" "sales" ""`:                                 "shop-database shop-key",
		`"v1" "Secret" "other" "shop-key"`:                         "",
		`"batch/v1" "Job" "sales" "shop-migrate-1"`:                "",
		`"rbac.authorization.k8s.io/v1" "ClusterRole" "" "reader"`: "reader",
	} {
		equal(t, s.find(arguments), want)
	}

	// An install hook's leftover is there two revisions later, with stringData as data.
	s.deploy()
	s.write("templates/found.yaml", `{apiVersion: v1, kind: Found, metadata: {name: found},
 length: {{ (lookup "v1" "Secret" "sales" "shop-key").data.key | b64dec | len }}}`)
	equal(t, strings.Contains(s.generate().text("found"), "length: 32"), true)
}

func TestLiveLookupStaysWithinThePolicy(t *testing.T) {
	for _, test := range []struct{ namespaces, kinds, arguments, want string }{
		{"", "", `"v1" "Secret" "sales" "site"`, "site"},
		{"", "", `"v1" "Secret" "" ""`, "site"},
		{"", "", `"v1" "Secret" "team-a" "site"`, ""},
		{"team-*", "", `"v1" "Secret" "team-a" "site"`, "site"},
		{"*", "", `"v1" "Secret" "helm-lifecycle" "site"`, ""},
		{"", "", `"v1" "Node" "" "site"`, ""},
		{"", "Node", `"v1" "Node" "" "site"`, "site"},
		{"", "", `"example.com/v1" "Unknown" "sales" ""`, ""},
	} {
		s := newSite(t)
		s.Refuse(homePath, 0)
		for _, at := range []string{homePath + "secrets", storePath + "secrets", "/api/v1/namespaces/team-a/secrets", "/api/v1/nodes"} {
			s.Put(at+"/site", "{}")
		}
		s.settings.Lookup.Namespaces, s.settings.Lookup.ClusterKinds = strings.Fields(test.namespaces), strings.Fields(test.kinds)
		if got := s.find(test.arguments); got != test.want {
			t.Errorf("%+v found %q", test, got)
		}
	}
}
