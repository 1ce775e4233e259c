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
	"argocd-helm-lifecycle/plugin/need"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
)

// Description is what is known of a release. It holds nothing of its objects.
type Description struct {
	Release store.Release `json:"release"`
	// Summary says in plain sentences where the release stands, what is wrong, and what a sync would do.
	Summary []string  `json:"summary"`
	Needs   need.Need `json:"needs,omitempty"`
	// Applied is the revision whose resources were last applied, or 0. Chart is its chart or, with none, that of the next sync.
	Applied int    `json:"applied"`
	Chart   string `json:"chart,omitempty"`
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
	// Repeat is set if that sync is of the deployed revision.
	Repeat bool `json:"repeat"`
	// LookupBase is the stored revision that answers lookups which are not live, or 0.
	LookupBase int `json:"lookupBase"`
	// Lookups are those of the newest revision listed.
	Lookups []string `json:"lookups"`
	// Notes is the NOTES.txt of the applied revision, with secret values hidden. NotesWithheld says why it is left out, if it is.
	Notes         string `json:"notes,omitempty"`
	NotesWithheld string `json:"notesWithheld,omitempty"`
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
	state, err := s.State(ctx, s.ReleaseOf(app, name))
	if err != nil {
		return nil, err
	}
	v, err := viewOf(app, state)
	if err != nil {
		return nil, err
	}
	d, uses := v.summarize(), v.ledger.Uses
	if !v.decision.Used && !app.Target(name).IsZero() {
		uses = append(uses, revision.Use{Record: v.decision.Record})
	}
	entries, err := d.addRevisions(ctx, s, uses, func(u revision.Use) string { return stateOf(u, v.ledger, v.status) })
	if i := slices.IndexFunc(entries, func(e *store.Entry) bool { return e.Record == v.ledger.Applied }); i >= 0 {
		d.Chart, err = entries[i].Chart, d.addNotes(entries[i], entries)
	}
	return d, err
}

// Summarize describes a release as far as that takes no request: without its revisions, lookups and notes.
func Summarize(app *application.Application, state *store.State) (*Description, error) {
	v, err := viewOf(app, state)
	if err != nil {
		return nil, err
	}
	return v.summarize(), nil
}

// view is a release's state brought up to date with its Application.
type view struct {
	app      *application.Application
	state    *store.State
	status   revision.Status
	ledger   revision.Ledger
	decision revision.Decision
}

func viewOf(app *application.Application, state *store.State) (v view, err error) {
	v = view{app: app, state: state, status: app.Status(state.Release.Name)}
	v.ledger = state.Ledger.Observe(v.status)
	question := questionOf(app, state.Release.Name, v.ledger)
	v.decision, err = v.ledger.Ask(question).Decide(v.status.Idle(), question)
	return v, err
}

func (v view) summarize() *Description {
	current, next, course := v.ledger.Current(), v.decision.Record, v.decision.Markers.Attempt.Course
	d := &Description{
		Release: v.state.Release, State: current.State, Cause: current.Reason(), Refusal: refusalOf(v.app),
		Needs: need.Of(v.app, v.status, current.State), Applied: v.ledger.Applied.Number, Repeat: course == protocol.Repeat,
		LookupBase: v.decision.Contents.Applied.Number, Chart: v.state.Chart(v.ledger.Applied.Digest),
	}
	if d.Applied == 0 {
		d.Chart = v.state.Chart(next.Digest)
	}
	d.Next.Revision, d.Next.Event, d.Next.Reason = next.Number, v.decision.Event, v.decision.Reason
	d.Summary = d.sentences(v.ledger, v.status, course, v.app.Failed())
	return d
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

// addRevisions leaves out revisions that have been trimmed, unless they are the last. It returns the entries that it has opened.
func (d *Description) addRevisions(ctx context.Context, s store.Store, uses []revision.Use, state func(revision.Use) string) ([]*store.Entry, error) {
	stored, err := s.Entries(ctx, d.Release)
	if err != nil {
		return nil, err
	}
	var entries []*store.Entry
	for n, use := range uses {
		line := Revision{Number: use.Record.Number, Operation: use.Record.Operation, State: state(use)}
		if i := slices.IndexFunc(stored, func(e store.Stored) bool { return e.Record == use.Record }); i >= 0 {
			entry, err := s.Entry(ctx, d.Release, use.Record)
			if err != nil {
				return nil, err
			}
			if entry != nil {
				line.Stored, line.Chart, line.Commit, line.StoredAt = true, entry.Chart, entry.Commit, stored[i].Created
				d.Lookups, entries = entry.Lookups, append(entries, entry)
			}
		}
		if line.Stored || line.State == deployed || n == len(uses)-1 {
			d.Revisions = append(d.Revisions, line)
		}
	}
	return entries, nil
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
