package translate

import (
	"cmp"
	"time"

	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
)

// Options describe the sync for which a release is translated.
type Options struct {
	// Event is install, upgrade or rollback, or Delete while the Application is being deleted.
	Event string
	// Release starts the names of the objects that are added. Namespace is
	// where they go, with every object that names none.
	Release, Namespace string
	// Record and Attempt name the ConfigMaps that mark the revision and a sync of it.
	Record, Attempt string

	Wait, Tests, Sequence bool
	Parallelism           int
	Timeout               time.Duration
	// Image and PodPatch configure the sequence Job.
	Image, PodPatch string

	Baseline Baseline

	// The fields below come from the release's state. The caller must keep them
	// the same for the length of one Argo CD operation, which renders at every wave.

	Latch Latch
	// Rules is the value of CurrentRules that was stored with the revision, or 0 if none was.
	Rules int
	// Earlier holds what the release had in the destination when the revision
	// was rendered: the applied revision's resources, and the hook, kept and
	// adopted objects that were left. They are not translated, and may have no Text.
	// It must be stored with the revision, since plain resources depend on it.
	Earlier []manifest.Object
	// EarlierRules is the Rules of the applied revision, or 0 if the plugin did not translate it.
	EarlierRules int
	// Revision is the revision's number.
	Revision int
	// Rendered is the event for which the revision was rendered: install, upgrade or rollback.
	Rendered string
	// Made is set for a repeated sync: a sync of the revision's own event has
	// succeeded, so what its hooks leave behind is there.
	Made bool
	// Leftovers are the hook objects that earlier syncs of this revision have made.
	Leftovers []manifest.Key
	// Resumes is set for an install whose resources were applied already, so
	// that only its post-install hooks are owed.
	Resumes bool
}

// CurrentRules numbers the way in which plain resources are translated. A
// revision keeps the number that it was stored with, so that a new version of
// the plugin puts no Application out of sync.
const CurrentRules = 1

// The events of a sync.
const (
	install  = "install"
	upgrade  = "upgrade"
	rollback = "rollback"
)

// Delete is the event that has delete hooks alone.
const Delete = "delete"

// Stage is a part of a release in Helm's terms.
type Stage string

// The stages, in order.
const (
	Pre        Stage = "pre"
	Resources  Stage = "resources"
	Post       Stage = "post"
	Test       Stage = "test"
	PreDelete  Stage = "pre-delete"
	PostDelete Stage = "post-delete"
)

func (s Stage) deletes() bool { return s == PreDelete || s == PostDelete }

// Phase is a value of Argo CD's hook annotation.
type Phase string

// The phases that Helm's hooks are put in.
const (
	PreSyncPhase    Phase = "PreSync"
	SyncPhase       Phase = "Sync"
	PostSyncPhase   Phase = "PostSync"
	PreDeletePhase  Phase = "PreDelete"
	PostDeletePhase Phase = "PostDelete"
)

// Role says how an object comes to be in a plan.
type Role string

// The roles.
const (
	Resource Role = "resource"
	HelmHook Role = "hook"
	// ArgoHook has Argo CD's annotations alone, and passes through.
	ArgoHook Role = "argo-hook"
	// Added is the plugin's own.
	Added Role = "added"
)

// Cleanup holds Argo CD's delete policies.
type Cleanup struct{ BeforeCreation, OnSuccess, OnFailure bool }

// Item is one object at one point of a plan. A hook of several stages has an item in each.
type Item struct {
	// Object is as the chart rendered it.
	Object manifest.Object
	// Name differs from the object's where that would clash or is generated.
	Name  string
	Role  Role
	Stage Stage
	// Phases is empty for a plain resource.
	Phases []Phase
	Wave   int
	// Step counts a stage's groups of hooks: each starts once the one before has succeeded.
	Step    int
	Cleanup Cleanup
	// Held is created stopped, for the sequence Job to release.
	Held bool
	// Shared is not emitted, since another item provides the object.
	Shared bool
	// Stays is not deleted with the Application; Permanent is not pruned either.
	Stays, Permanent bool
	// Notes explain where the item departs from the plain mapping.
	Notes []string

	hook       hook.Hook
	run        runSpec
	alsoIn     []Phase
	early      bool
	dropTTL    bool
	serverSide bool
	holdFor    time.Duration
}

// Skipped is a hook that a plan leaves out.
type Skipped struct {
	Object manifest.Object
	Reason string
}

// Plan is what Argo CD is to do in one sync, and on deletion.
type Plan struct {
	Options Options
	Items   []*Item
	Skipped []Skipped

	// hooks are all of Helm's, of any event, in Helm's order.
	hooks []*Item
}

// Build plans objects, which must be in Helm's order of kinds.
func Build(objects []manifest.Object, options Options) (*Plan, error) {
	objects, err := manifest.Flatten(objects)
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: options}
	p.classify(objects)
	for _, pass := range []func() error{
		p.makeDefinitionsPermanent,
		p.markEarly,
		p.selectHooks,
		p.applyConditions,
		p.mapDeletePolicies,
		p.separateRuns,
		p.shareObjects,
		p.placePreHooks,
		p.placePostHooks,
		p.placeTests,
		p.placeDeleteHooks,
		p.moveClaimsToUsers,
		p.protect,
		p.addRecord,
		p.addLatch,
	} {
		if err := pass(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Runs reports whether Helm would wait for the item.
func (i *Item) Runs() bool { return hook.Runs(i.Object) }

// String returns KIND/NAME.
func (i *Item) String() string { return i.Object.Kind + "/" + cmp.Or(i.Name, i.Object.GenerateName) }

func (i *Item) note(text string) { i.Notes = append(i.Notes, text) }

func (p *Plan) key(i *Item) manifest.Key {
	key := i.Object.Key(p.Options.Namespace)
	key.Name = i.Name
	return key
}

func (p *Plan) where(match func(*Item) bool) []*Item {
	var items []*Item
	for _, i := range p.Items {
		if match(i) {
			items = append(items, i)
		}
	}
	return items
}

func (p *Plan) withRole(role Role) []*Item {
	return p.where(func(i *Item) bool { return i.Role == role })
}

// emitted returns the Helm hooks of a stage that are objects of their own, in Helm's order.
func (p *Plan) emitted(stage Stage) []*Item {
	return p.where(func(i *Item) bool { return i.Role == HelmHook && i.Stage == stage && !i.Shared })
}
