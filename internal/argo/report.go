// Package argo has the shapes in which Argo CD reports on an Application.
// plugin/application fills them in, and plugin/revision draws the conclusions.
//
// Of this project it imports only internal/manifest and internal/protocol.
package argo

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// Report is what an Application says, at one moment, that bears on one release.
type Report struct {
	Release    string
	UID        string
	Generation int64
	Created    time.Time
	// Deleted is zero until the Application's deletion is asked for.
	Deleted    time.Time
	Finalizers []string

	Destination Destination
	Automated   bool
	// NoHistory is set where revisionHistoryLimit is 0.
	NoHistory bool
	// Shared is set if the Application has other sources of manifests.
	Shared bool
	// Native is set if the last successful sync deployed this chart without the plugin.
	Native bool

	Comparison Comparison
	// History is the newest entry of the history, or nil.
	History *HistoryEntry
	// Requested is the operation that is asked for or running, or nil.
	Requested *Request
	// Operation is the running or last operation, or nil.
	Operation *Operation
}

// Destination is where an Application deploys to.
type Destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// LocalCluster is what Cluster returns for the cluster in which Argo CD runs.
const LocalCluster = "https://kubernetes.default.svc"

// Cluster returns the destination's server, or else its name.
func (d Destination) Cluster() string {
	if d.Server == "" && d.Name == "in-cluster" {
		return LocalCluster
	}
	return cmp.Or(strings.TrimSuffix(d.Server, "/"), d.Name)
}

// Comparison is the result of Argo CD's last look at the destination.
type Comparison struct {
	// At is no later than the comparison: one that a resource's change set off leaves it as it was.
	At          time.Time
	Destination Destination
	Health      string
	Resources   []Resource
	// HasPods is set if the summary lists an image, which only a live pod gives it.
	HasPods    bool
	Conditions Conditions
}

// Condition is an error or a warning on an Application.
type Condition struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// Conditions are all those of an Application.
type Conditions []Condition

// Has reports whether there is a condition of a type whose message contains text.
func (list Conditions) Has(kind, text string) bool {
	return slices.ContainsFunc(list, func(c Condition) bool { return c.Type == kind && strings.Contains(c.Message, text) })
}

// HistoryEntry is a sync of all resources that succeeded.
type HistoryEntry struct {
	ID                int
	Started, Finished time.Time
	Commits           []string
	// AsCompared is set if the Comparison is of the same commits and sources.
	AsCompared bool
}

// Request is what a sync was asked to do.
type Request struct {
	Commits []string
	DryRun  bool
	// Selective is set if it lists resources, as self-heal does too.
	Selective bool
	// ApplyOnly is set under the apply strategy.
	ApplyOnly bool
	// FromHistory is set if it names the commits and the sources of a history entry.
	FromHistory bool
}

// Operation is the state of a sync.
type Operation struct {
	Request
	Phase, Message    string
	Retries           int
	Started, Finished time.Time
	Results           []Resource
	// AsCompared is set if the Comparison is of the same commits and sources.
	AsCompared bool
	// HasRelease is set if one of the sources that it syncs makes the release.
	HasRelease bool
}

// Over reports whether the operation has ended for good, retries included.
func (o *Operation) Over() bool { return o.Phase != "Running" && o.Phase != "Terminating" }

// AwaitsRetry reports whether a try has failed and the next has no result yet.
// Results are then still those of the failed try (processRequestedAppOperation).
func (o *Operation) AwaitsRetry() bool {
	announced := strings.Contains(o.Message, "Retrying attempt #") || strings.HasPrefix(o.Message, "Retrying operation")
	return announced && !o.Over()
}

// Resource is an entry of status.resources, or of a sync's results.
type Resource struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Status    string `json:"status"`

	// These are set in status.resources alone.
	Health          Health `json:"health"`
	Hook            bool   `json:"hook"`
	RequiresPruning bool   `json:"requiresPruning"`
	SyncWave        int    `json:"syncWave"`

	// These are set in results alone.
	HookType  string `json:"hookType"`
	HookPhase string `json:"hookPhase"`
	Message   string `json:"message"`
}

// Health is that of an Application or a resource.
type Health struct {
	Status string `json:"status"`
}

// Key returns the resource's identity.
func (r Resource) Key() manifest.Key {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Object returns an object that holds the resource's identity alone.
func (r Resource) Object() manifest.Object {
	return manifest.Object{APIVersion: strings.TrimPrefix(r.Group+"/"+r.Version, "/"), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// IsMarker reports whether the resource is one of the plugin's own ConfigMaps.
func (r Resource) IsMarker() bool {
	return r.Group == "" && r.Kind == "ConfigMap" && protocol.IsMarker(r.Name)
}
