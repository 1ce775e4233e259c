package revision

import (
	"slices"

	"argocd-helm-lifecycle/internal/argo"
	"argocd-helm-lifecycle/internal/hook"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// listing is what status.resources proves.
//
// Argo CD lists each resource of the manifests, there or not, and each live
// object that it tracks or that the manifests name as a hook. So a listed hook
// exists, and a hook of the manifests that is not listed does not, whoever made
// it. Of a resource, OutOfSync may mean missing or changed.
type listing struct {
	// valid is false if Argo CD has not looked, or could not read the destination.
	valid bool
	// target is zero if the render failed, in which case only tracked objects are listed.
	target Record

	// records, attempts and latches are the release's own ConfigMaps in the
	// destination. A latch is there twice if both of its pair are.
	records  []Record
	attempts []protocol.Attempt
	latches  []protocol.Latch

	// live are the chart's namespaced objects that are sure to exist, and hooks the hooks among them that are no Job or Pod.
	live, hooks []manifest.Key
	// existing is live as Argo CD lists it.
	existing []argo.Resource
	// synced are the resources that are as the target has them, apart from those that precede pre hooks.
	synced []manifest.Key

	presence Presence
	// proven is set if presence is Missing by Argo CD's word on each resource, which only version 2 gives.
	proven bool
	// nothingMatches is set if every resource is OutOfSync, and nothing is known to be live.
	nothingMatches bool
	// occupied is set if a resource of the target exists.
	occupied bool
	// looksEmpty is set if nothing shows that any object of the chart exists, and
	// nothingBesideLatch if Argo CD has said of each resource that it does not.
	looksEmpty, nothingBesideLatch bool
}

func (l listing) has(latch protocol.Latch) bool { return slices.Contains(l.latches, latch) }

func readListing(r argo.Report) listing {
	c := r.Comparison
	l := listing{valid: !c.Conditions.Has("ComparisonError", "Failed to load live state")}
	if !l.valid {
		return l
	}
	r.Comparison.Resources = withImpliedHealth(c.Resources)
	for _, resource := range r.Comparison.Resources {
		switch {
		case resource.IsMarker():
			l.addMarker(r.Release, resource)
		case exists(resource) && resource.Namespace != "":
			l.addLive(resource)
		}
	}
	t := tallyOf(r)
	l.presence, l.proven, l.occupied = t.presence(), t.allMissing(), t.occupied()
	l.nothingMatches = t.nothingMatches()
	l.looksEmpty = len(l.live)+len(l.records) == 0 && !l.occupied && r.Comparison.Health == "Missing"
	hasResources := t.targets > 1 // the record is always one
	l.nothingBesideLatch = l.looksEmpty && l.proven && hasResources
	return l
}

func (l *listing) addMarker(release string, r argo.Resource) {
	if record := protocol.ParseName(protocol.RecordPrefix, release, r.Name); !record.IsZero() {
		if !r.RequiresPruning {
			l.target = record
		}
		if exists(r) {
			l.records = append(l.records, record)
		}
	} else if attempt, ok := protocol.ParseAttempt(release, r.Name); ok {
		l.attempts = append(l.attempts, attempt)
	} else if latch, ok := protocol.ParseLatch(release, r.Name); ok {
		l.latches = append(l.latches, latch)
	}
}

func (l *listing) addLive(r argo.Resource) {
	l.live, l.existing = append(l.live, r.Key()), append(l.existing, r)
	switch {
	case r.Hook && !hook.Runs(r.Object()):
		l.hooks = append(l.hooks, r.Key())
	case r.Status == "Synced" && r.SyncWave > protocol.EarlyWave:
		l.synced = append(l.synced, r.Key())
	}
}

// withImpliedHealth fills in what Argo CD 2 leaves out. It calls every missing
// resource Missing, so once one is called that, those with no health exist.
func withImpliedHealth(resources []argo.Resource) []argo.Resource {
	if !slices.ContainsFunc(resources, func(r argo.Resource) bool { return r.Health.Status == "Missing" }) {
		return resources
	}
	resources = slices.Clone(resources)
	for i, r := range resources {
		if r.Status == "OutOfSync" && r.Health.Status == "" {
			resources[i].Health.Status = "Healthy"
		}
	}
	return resources
}

// exists errs towards no.
func exists(r argo.Resource) bool {
	hasHealth := r.Health.Status != "" && r.Health.Status != "Missing"
	return r.Status == "Synced" || r.RequiresPruning || r.Hook || hasHealth
}

// tally counts the entries of status.resources, to tell whether anything is in the namespace.
type tally struct {
	report argo.Report
	// targets are the resources of the manifests that belong in the namespace.
	targets, outOfSync, missing, liveTargets int
	// checked are the targets of kinds that have a health. Before Argo CD 3.4, an
	// Application with none of them is Healthy although everything is missing.
	checked int
	// liveOthers are the hooks and the leftovers in the namespace.
	liveOthers int
	// unrelatedPods is set if a hook or a leftover could be what has the pods.
	unrelatedPods bool
	// outside are the resources of other namespaces or of none, and survivors those of them that exist.
	outside, survivors int
}

// checkedKinds are the usual ones among those of health.GetHealthCheckFunc in Argo CD.
var checkedKinds = []string{
	"apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "batch/Job", "/Pod", "/Service", "/PersistentVolumeClaim", "networking.k8s.io/Ingress",
}

func tallyOf(r argo.Report) tally {
	t, home := tally{report: r}, r.Destination.Namespace
	for _, resource := range r.Comparison.Resources {
		elsewhere := home != "" && resource.Namespace != home
		isTarget := !resource.Hook && !resource.RequiresPruning
		if !isTarget && hook.IsWorkload(resource.Object()) {
			t.unrelatedPods = true
		}
		switch {
		case resource.Namespace == "" || elsewhere:
			t.outside++
			t.survivors += count(resource.Status == "Synced")
		case isTarget:
			t.targets++
			t.checked += count(slices.Contains(checkedKinds, resource.Group+"/"+resource.Kind))
			t.outOfSync += count(resource.Status == "OutOfSync")
			t.missing += count(resource.Health.Status == "Missing")
			t.liveTargets += count(exists(resource))
		default:
			t.liveOthers++
			t.outside += count(!resource.Hook) // a leftover counts in the Application's health, as they do
		}
	}
	return t
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (t tally) compared() bool {
	return t.targets > 0 && !t.report.Comparison.Conditions.Has("ComparisonError", "")
}

func (t tally) allMissing() bool { return t.compared() && t.missing == t.targets }

// nothingMatches is true of an empty namespace, and of one whose objects Argo CD no longer tracks.
func (t tally) nothingMatches() bool {
	nothingLive := t.liveTargets+t.liveOthers == 0 && !t.report.Comparison.HasPods
	return t.compared() && t.outOfSync == t.targets && nothingLive
}

// presence never says Missing of an empty list, which is also what a change of
// Argo CD's tracking method gives. Without allMissing, Missing is a hint that
// needs the latch's absence or an unchanged target to count: the Application's
// health is Missing on Argo CD 3.0 to 3.3 as soon as one resource is.
func (t tally) presence() Presence {
	if t.liveTargets+t.liveOthers > 0 {
		return Present
	}
	// A change of tracking method would have left no survivor Synced, apart from CRDs.
	hinted := t.report.Comparison.Health == "Missing" || t.survivors > 0
	if t.allMissing() {
		return Missing
	}
	if t.nothingMatches() && hinted {
		return Missing
	}
	return Unknown
}

// occupied also goes by signs that name no resource, where nothing else could have caused them.
func (t tally) occupied() bool {
	c := t.report.Comparison
	if t.report.Shared || !t.compared() || t.allMissing() {
		return false
	}
	hasHealth := slices.Contains([]string{"Healthy", "Progressing", "Degraded", "Suspended"}, c.Health)
	byHealth := hasHealth && t.outside == 0 && t.checked > 0
	byPods := c.HasPods && !t.unrelatedPods
	return t.liveTargets > 0 || byHealth || byPods
}
