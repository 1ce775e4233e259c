package translate

import (
	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// These names have moved to packages that other modules cannot import, and stay here for them.

// What package sequence finds on a held hook.
const (
	// HeldAnnotation carries Held as JSON until the hook is released.
	HeldAnnotation = protocol.HeldAnnotation
	// Gate is the scheduling gate of a held Pod.
	Gate = protocol.HeldGate
)

// Held is the part of a Job's own spec that holding it replaces.
type Held = protocol.Held

// Events returns the Helm events of an object. It is empty for a plain resource.
func Events(o manifest.Object) []string { return hook.Events(o) }

// IsResource reports whether an object is no hook, of Helm's or of Argo CD's.
func IsResource(o manifest.Object) bool { return hook.IsResource(o) }

// Outlasts reports whether an object that a sync has applied is still there afterwards.
func Outlasts(o manifest.Object) bool { return hook.Outlasts(o) }

// Kept reports whether an object has Helm's resource policy keep.
func Kept(o manifest.Object) bool { return hook.Kept(o) }

// Runs reports whether an object is a Job or a Pod.
func Runs(o manifest.Object) bool { return hook.Runs(o) }

// IsWorkload reports whether an object makes pods.
func IsWorkload(o manifest.Object) bool { return hook.IsWorkload(o) }
