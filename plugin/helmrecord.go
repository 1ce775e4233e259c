package plugin

import (
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/helmrecord"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/translate"
)

// noteHelmRecord adds to a new entry what Helm's record takes from the release's past.
func (r *rendering) noteHelmRecord(entry *store.Entry) {
	if entry.Helm != nil {
		about := *entry.Helm
		about.RollbackTo = r.decision.RevertsTo.Number
		entry.Helm = &about
		return
	}
	if applied := r.holdings.Applied; applied != nil {
		stillOwed := applied.EndsHelmRecord && applied.Record != r.decision.Since
		entry.EndsHelmRecord = applied.Helm != nil || stillOwed
	}
}

// helmRecord returns what a sync of an entry does to Helm's record.
func (rel *release) helmRecord(d revision.Decision, entry *store.Entry) (translate.HelmRecord, error) {
	r := rel.request
	switch {
	case entry.Helm == nil:
		// Removal gets one try, so that turning the parameter off also ends a failure of the Job itself.
		job := translate.RecorderName(r.Release())
		tried := slices.ContainsFunc(d.Leftovers, func(key manifest.Key) bool { return key.Name == job })
		return translate.HelmRecord{Remove: entry.EndsHelmRecord && d.Since != d.Record && !tried}, nil
	case r.Namespace != r.Home():
		return translate.HelmRecord{}, fmt.Errorf("parameter helm-record: Helm would look for the release's objects in %s, and Argo CD puts them in %s: "+
			"remove the parameter namespace, or set helm-record to false", r.Namespace, r.Home())
	case r.Release() != r.ReleaseName:
		return translate.HelmRecord{}, fmt.Errorf("parameter helm-record: Helm keeps one record for all releases named %s in a namespace: "+
			"remove release-id, or set helm-record to false", r.ReleaseName)
	}
	draft, err := helmrecord.NewDraft(helmrecord.Release{
		About: *entry.Helm, Name: r.ReleaseName, Namespace: r.Namespace,
		Description: helmDescription(entry), Notes: entry.Notes, Objects: entry.Objects,
	})
	// A lost release may have no namespace, and a delete hook that cannot be made would block the deletion.
	return translate.HelmRecord{Draft: draft, Uninstall: d.Standing.State != revision.Lost}, err
}

// helmDescription uses Helm's own words.
func helmDescription(entry *store.Entry) string {
	switch {
	case entry.Helm.RollbackTo > 0:
		return fmt.Sprint("Rollback to ", entry.Helm.RollbackTo)
	case entry.Record.Operation == revision.Install:
		return "Install complete"
	}
	return "Upgrade complete"
}
