package history

import (
	"fmt"
	"slices"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/need"
	"argocd-helm-lifecycle/plugin/revision"
)

// sentences says where the release stands, what is wrong, and what a sync would do.
func (d *Description) sentences(ledger revision.Ledger, status revision.Status, course protocol.Course, failed []string) []string {
	next := nextSync(course, d.Next.Revision)
	switch {
	case status.Deletion != revision.NotDeleted:
		next = "The Application is being deleted."
	case d.Needs == need.Refused || d.Needs == need.NotCompared:
		next = "No sync can start until that is settled."
	case status.Busy:
		next = "A sync is running."
	case d.Refusal != "":
		next = "The plugin holds back its manifests for now: " + d.Refusal + "."
	}
	stands := standing(ledger)
	if d.Needs == need.Refused && ledger.HoldsNothing() && ledger.Current().State == revision.New {
		stands = "The plugin has not deployed this release."
	}
	return slices.DeleteFunc([]string{stands, d.advice(failed), next}, func(s string) bool { return s == "" })
}

func standing(l revision.Ledger) string {
	switch state := l.Current().State; {
	case state == revision.New:
		return "The release is not installed yet."
	case state == revision.Installing:
		return "The install has applied its resources, and its post-install hooks have not succeeded."
	case state == revision.Foreign:
		return "The release is running, and the plugin holds nothing of it."
	case state == revision.Lost:
		return "Nothing is left of the release in its namespace."
	case state == revision.Deleted:
		return "The release was deleted with its Application."
	case l.Applied.IsZero():
		return "The release is installed."
	case l.Applied.Operation == revision.Adopted:
		return fmt.Sprintf("The release was adopted at revision %d.", l.Applied.Number)
	case l.Applied != l.Synced:
		return fmt.Sprintf("The resources of revision %d are applied, and no sync of it has succeeded with its hooks.", l.Applied.Number)
	}
	return fmt.Sprintf("Revision %d is deployed.", l.Synced.Number)
}

func nextSync(course protocol.Course, number int) string {
	switch course {
	case protocol.FullInstall:
		return fmt.Sprintf("The next sync installs revision %d, and runs its install hooks.", number)
	case protocol.ResumedInstall:
		return fmt.Sprintf("The next sync finishes the install, as revision %d, and keeps what the pre-install hooks made.", number)
	case protocol.FirstRollback:
		return fmt.Sprintf("The next sync rolls back, as revision %d, and runs its rollback hooks.", number)
	case protocol.Repeat:
		return "Syncing again runs its upgrade hooks, and undoes any change that was made outside Argo CD."
	}
	return fmt.Sprintf("The next sync upgrades to revision %d, and runs its upgrade hooks.", number)
}
