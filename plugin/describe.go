package plugin

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Description is what is known of a release. It holds nothing of its objects.
type Description struct {
	Release   store.Release `json:"release"`
	Revisions []Revision    `json:"revisions"`
	// Next is the sync of the manifests that Argo CD last compared.
	Next struct {
		Revision int                `json:"revision"`
		Event    revision.Operation `json:"event"`
		Reason   string             `json:"reason"`
	} `json:"next"`
	// LookupBase is the stored revision that answers lookups which are not live, or 0.
	LookupBase int `json:"lookupBase"`
	// Lookups are those of the newest revision listed.
	Lookups []string `json:"lookups"`
}

// Revision is one line of a release's history.
type Revision struct {
	Number    int                `json:"number"`
	Operation revision.Operation `json:"operation"`
	State     string             `json:"state"`
	Stored    bool               `json:"stored"`
	Chart     string             `json:"chart,omitempty"`
	Commit    string             `json:"commit,omitempty"`
	StoredAt  time.Time          `json:"storedAt,omitzero"`
}

// Describe reads an Application's releases, and changes nothing. For one that
// has not moved to the plugin yet, it says what would happen if it did.
func Describe(ctx context.Context, s store.Store, app *application.Application) ([]*Description, error) {
	names := app.Releases()
	if len(names) == 0 {
		for _, source := range app.Charts() {
			names = append(names, app.Release(source))
		}
	}
	descriptions := make([]*Description, len(names))
	for i, name := range names {
		var err error
		if descriptions[i], err = describe(ctx, s, app, name); err != nil {
			return nil, err
		}
	}
	return descriptions, nil
}

func describe(ctx context.Context, s store.Store, app *application.Application, name string) (*Description, error) {
	d := &Description{Release: s.ReleaseOf(app, name)}
	state, err := s.State(ctx, d.Release)
	if err != nil {
		return nil, err
	}
	status, target := app.Status(name), app.Target(name)
	ledger := state.Ledger.Observe(status)
	question := revision.Question{Inputs: cmp.Or(target, ledger.Last).Inputs}
	for _, source := range app.SourcesOf(name) {
		question.Adopted, _ = strconv.Atoi(source.Parameter("adopt-revision"))
		question.Reinstall = revision.Token(source.Parameter("reinstall"))
	}
	if len(ledger.Uses) == 0 && !ledger.Installed && target.Operation == revision.Upgrade {
		question.Adopted = target.Number - 1 // generate saw a release of the Helm CLI
	}
	if ledger.Last.Operation == revision.Adopted && target.IsZero() {
		question.Digest = ""
	}
	question.RollbackOnRevert = target.Operation == revision.Rollback
	idle := status
	idle.Busy = false
	decision, err := ledger.Decide(idle, question)
	if err != nil {
		return nil, err
	}
	d.Next.Revision, d.Next.Event, d.Next.Reason = decision.Record.Number, decision.Event, decision.Reason
	d.LookupBase = decision.Contents.Applied.Number
	uses := ledger.Uses
	if !decision.Used && !target.IsZero() {
		uses = append(uses, revision.Use{Record: decision.Record})
	}
	return d, d.addRevisions(ctx, s, uses, func(u revision.Use) string { return stateOf(u, ledger, status) })
}

// addRevisions leaves out revisions that have been trimmed, unless they are the last.
func (d *Description) addRevisions(ctx context.Context, s store.Store, uses []revision.Use, state func(revision.Use) string) error {
	stored, err := s.Entries(ctx, d.Release)
	if err != nil {
		return err
	}
	for n, use := range uses {
		line := Revision{Number: use.Record.Number, Operation: use.Record.Operation, State: state(use)}
		if i := slices.IndexFunc(stored, func(e store.Stored) bool { return e.Record == use.Record }); i >= 0 {
			entry, err := s.Entry(ctx, d.Release, use.Record)
			if err != nil {
				return err
			}
			if entry != nil {
				line.Stored, line.Chart, line.Commit, line.StoredAt, d.Lookups = true, entry.Chart, entry.Commit, stored[i].Created, entry.Lookups
			}
		}
		if line.Stored || line.State == deployed || n == len(uses)-1 {
			d.Revisions = append(d.Revisions, line)
		}
	}
	return nil
}

const deployed = "deployed"

// stateOf uses the words of `helm history` where it has them.
func stateOf(u revision.Use, l revision.Ledger, s revision.Status) string {
	switch {
	case s.Sync != nil && s.Sync.Running && s.Sync.Record == u.Record:
		return "syncing"
	case !slices.Contains(l.Uses, u):
		return "pending"
	case u.Record.Number <= l.Floor || l.Vacancy != nil:
		return "lost"
	case u.Record == l.Synced:
		return deployed
	case u.Done:
		return "superseded"
	case u.Record == l.Applied:
		return "applied without hooks"
	}
	return "failed"
}
