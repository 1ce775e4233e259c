// Package history describes a release to people: its state, its revisions and its next sync.
//
// It may import the other packages under plugin, and the leaves of internal.
package history

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"argocd-helm-lifecycle/internal/protocol"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Description is what is known of a release. It holds nothing of its objects.
type Description struct {
	Release store.Release `json:"release"`
	// State is where the release stands, and Cause says how it came there.
	State revision.State `json:"state"`
	Cause string         `json:"cause"`
	// Refusal is the error that Argo CD shows, if it is one of the plugin's refusals.
	Refusal   string     `json:"refusal,omitempty"`
	Revisions []Revision `json:"revisions"`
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
		d, err := describe(ctx, s, app, name)
		if err != nil {
			return nil, err
		}
		descriptions[i] = d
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
	d.State, d.Cause, d.Refusal = ledger.Current().State, ledger.Current().Reason(), refusalOf(app)
	question := questionOf(app, name, ledger)
	decision, err := ledger.Ask(question).Decide(status.Idle(), question)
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

// questionOf stands in for the request that gave the manifests which Argo CD last compared.
func questionOf(app *application.Application, name string, ledger revision.Ledger) revision.Question {
	target := app.Target(name)
	q := revision.Question{Inputs: cmp.Or(target, ledger.Last).Inputs, RollbackOnRevert: target.Operation == revision.Rollback}
	for _, source := range app.SourcesOf(name) {
		q.Adopted, _ = strconv.Atoi(source.Parameter("adopt-revision"))
		q.Reinstall = revision.Token(source.Parameter("reinstall"))
	}
	if ledger.HoldsNothing() && target.Operation == revision.Upgrade {
		q.Adopted = target.Number - 1 // generate may have seen a release of the Helm CLI
	}
	if ledger.Last.Operation == revision.Adopted && target.IsZero() {
		q.Digest = ""
	}
	return q
}

// refusalOf returns the plugin's own words out of Argo CD's message.
func refusalOf(app *application.Application) string {
	refusal := app.Refusal()
	for _, c := range app.State.Conditions {
		if refusal != nil && protocol.RefusalIn(c.Message) == refusal {
			return refusal.From(c.Message)
		}
	}
	return ""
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
	case u.Record.Number <= l.Floor || l.Current().State == revision.Lost:
		return "lost"
	case u.Record == l.Synced:
		return deployed
	case u.Done:
		return "superseded"
	case u.Record == l.Applied && s.Sync != nil && s.Sync.Succeeded:
		return "applied without hooks"
	}
	return "failed"
}
