package translate

import (
	"slices"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
)

// moveClaimsToUsers puts a hook claim in the wave of its first user. A claim
// may bind only when a pod uses it, and Argo CD would wait for that. One that
// nothing uses goes last, where it holds up nothing else.
func (p *Plan) moveClaimsToUsers() error {
	for _, claim := range p.withRole(HelmHook) {
		here, syncs := claim.Position()
		if !syncs || !isClaim(claim.Object) {
			continue
		}
		users := p.positions(func(i *Item) bool { return p.mounts(i, claim) })
		if len(users) == 0 {
			users = p.positions(func(*Item) bool { return true })
			users = users[len(users)-1:]
		}
		there := users[0]
		if there.Compare(here) > 0 {
			claim.Phases, claim.Wave = []Phase{there.Phase}, there.Wave
			claim.note("created with its first user, since it may bind only then")
		}
	}
	return nil
}

func isClaim(o manifest.Object) bool { return o.Is("", "PersistentVolumeClaim") }

func (p *Plan) mounts(user, claim *Item) bool {
	return p.key(user).Namespace == p.key(claim).Namespace && usesClaim(user.Object, claim.Name)
}

// holdsData reports whether a hook is a claim that Helm leaves and a resource mounts.
func (p *Plan) holdsData(h *Item) bool {
	if !isClaim(h.Object) || !h.lasts() {
		return false
	}
	return slices.ContainsFunc(p.withRole(Resource), func(i *Item) bool { return p.mounts(i, h) })
}

func usesClaim(o manifest.Object, name string) bool {
	mounts := strings.Contains(o.Text, name) && strings.Contains(o.Text, "claimName")
	if !mounts && !o.Is("apps", "StatefulSet") {
		return false
	}
	fields, err := o.Decode()
	if err != nil {
		return false // Argo CD will say what is wrong with it
	}
	templates, _ := manifest.Child(fields, "spec")["volumeClaimTemplates"].([]any)
	for _, template := range templates {
		if template, ok := template.(manifest.Fields); ok {
			prefix, _ := manifest.Child(template, "metadata")["name"].(string)
			if strings.HasPrefix(name, prefix+"-"+o.Name+"-") {
				return true
			}
		}
	}
	return namesClaim(fields, name)
}

func namesClaim(value any, name string) bool {
	switch value := value.(type) {
	case manifest.Fields:
		for key, child := range value {
			named := key == "claimName" && child == name
			if named || namesClaim(child, name) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(child any) bool { return namesClaim(child, name) })
	}
	return false
}
