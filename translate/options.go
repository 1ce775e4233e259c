package translate

import (
	"time"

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

	// Replaces is set if the Application has the sync option Replace=true.
	Replaces bool

	Baseline Baseline
	// Brake is for the event Delete.
	Brake Brake

	// Plain resources depend on the next four fields. The caller must store them
	// with the revision, or the Application would go out of sync by itself.

	// Rules is the value that CurrentRules had when the revision was stored, or 0 if there was none.
	Rules int
	// Revision is the revision's number.
	Revision int
	// Rendered is the event for which the revision was rendered: install, upgrade or rollback.
	Rendered string
	// Earlier is what the release had in the destination when the revision was
	// rendered: its resources, and the hook, kept and adopted objects that were
	// left. They need no Text. Their annotations are the chart's, but a Job that ran
	// as a hook because of its TTL must be marked as one.
	Earlier []manifest.Object

	// The remaining fields come from the release's state. The caller must keep them
	// the same for the length of one Argo CD operation, which renders at every wave.

	Latch      Latch
	HelmRecord HelmRecord
	// Made is set for a repeated sync: a full sync of this revision has
	// succeeded, so what the hooks of its own event leave behind is there.
	Made bool
	// Leftovers are the hook objects that earlier syncs of this revision have made.
	Leftovers []manifest.Key
	// Resumes is set for an install whose resources were applied already, so
	// that its pre-install hooks have done their work.
	Resumes bool
}

// CurrentRules numbers the way in which plain resources are translated. A
// revision keeps the number that it was stored with, so that a new version of
// the plugin puts no Application out of sync.
const CurrentRules = 1

// firstRules reports whether the revision's resources must come out as the first release made them.
func (p *Plan) firstRules() bool { return p.Options.Rules == 0 }

// The events of a sync.
const (
	install  = "install"
	upgrade  = "upgrade"
	rollback = "rollback"
)

// Delete is the event that has delete hooks alone.
const Delete = "delete"
