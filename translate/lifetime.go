package translate

import (
	"slices"

	"sigs.k8s.io/yaml"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/protocol"
)

const (
	// shortTTL is the TTL in seconds below which a Job may be gone before Argo CD has seen it finish.
	shortTTL = 60
	// maxClientSideBytes leaves room below the API server's 256 KiB for
	// annotations, into which client-side apply copies the whole object.
	maxClientSideBytes = 240 << 10
)

// runSpec is the part of a Job's or Pod's spec that translation depends on.
type runSpec struct {
	protocol.Held
	TTL         *int64 `json:"ttlSecondsAfterFinished"`
	Completions *int64 `json:"completions"`
	NodeName    string `json:"nodeName"`
}

// makeDefinitionsPermanent turns hook CRDs and Namespaces into resources.
// Every Argo CD policy can delete a hook, and all that it contains with it.
func (p *Plan) makeDefinitionsPermanent() error {
	p.hooks = slices.DeleteFunc(p.hooks, func(h *Item) bool {
		lastingNamespace := h.Object.Is("", "Namespace") && !h.hook.Has(hook.Succeeded)
		definition := h.Object.Is("apiextensions.k8s.io", "CustomResourceDefinition") || lastingNamespace
		unusedTest := slices.Equal(h.hook.Events, []string{"test"}) && !p.Options.Tests
		if !definition || unusedTest {
			return false
		}
		h.Role, h.Permanent, h.early = Resource, true, true
		h.note("a hook in the chart, but no delete policy may remove it")
		if twin := slices.IndexFunc(p.Items, func(i *Item) bool { return p.key(i) == p.key(h) }); twin >= 0 {
			p.Items[twin].Permanent, p.Items[twin].early = true, true
		} else {
			p.Items = append(p.Items, h)
		}
		return true
	})
	return nil
}

func (p *Plan) mapDeletePolicies() error {
	for _, i := range p.withRole(HelmHook) {
		succeeded := i.hook.Has(hook.Succeeded)
		if !i.Runs() {
			// It cannot fail, so Helm counts it as succeeded when a later hook
			// does. With no policy at all, Argo CD assumes BeforeHookCreation.
			i.Cleanup = Cleanup{BeforeCreation: i.hook.Has(hook.BeforeCreation) || !succeeded, OnSuccess: succeeded, OnFailure: succeeded}
			// What post-delete needs is made again then, and Argo CD 2 fails if it is there.
			i.Stays = !succeeded && !hook.IsWorkload(i.Object) && !i.takesPart(PostDelete, Delete)
			continue
		}
		var object struct {
			Spec runSpec `json:"spec"`
		}
		if yaml.Unmarshal([]byte(i.Object.Text), &object) != nil {
			return i.Object.Errorf("its parallelism, completions, activeDeadlineSeconds and ttlSecondsAfterFinished must be whole numbers, with no quotes")
		}
		i.run = object.Spec
		i.dropTTL = i.run.TTL != nil && *i.run.TTL < shortTTL
		if i.dropTTL {
			i.note("its short TTL becomes deletion on success")
		}
		// A leftover Job cannot be applied over, so it would block every later sync.
		i.Cleanup = Cleanup{BeforeCreation: true, OnSuccess: succeeded || i.dropTTL, OnFailure: i.hook.Has(hook.Failed)}
	}
	return nil
}

// protect keeps what Helm would keep, and lets large objects be applied.
func (p *Plan) protect() error {
	for _, i := range p.Items {
		switch keep := hook.Kept(i.Object); i.Role {
		case Resource:
			i.Permanent = i.Permanent || keep || i.Object.FromCRDs
		case HelmHook:
			i.Stays = i.Stays || keep
		}
		i.serverSide = oversized(i.Object.Text)
	}
	return nil
}

// oversized bounds from above the size of a document as JSON, without parsing it.
func oversized(text string) bool {
	const worstGrowth = 6 // JSON writes < as \u003c
	size := len(text)
	if size*worstGrowth > maxClientSideBytes && size <= maxClientSideBytes {
		for _, c := range []byte(text) {
			switch c {
			case '<', '>', '&':
				size += worstGrowth - 1
			case '"', '\\', '\t', '\r':
				size++
			case '\n':
				size += 3 // two pairs of quotes and a comma, less a space and the line's end
			}
		}
	}
	return size > maxClientSideBytes
}
