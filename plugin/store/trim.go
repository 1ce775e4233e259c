package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/revision"
)

// kept is how many entries stay besides those in use: this many that were
// synced, for rollbacks, and as many that were only rendered.
const kept = 10

// youth is how long an entry that was only rendered stays in any case. Argo CD
// caches manifests for a day, and may sync them without asking again.
const youth = 25 * time.Hour

// maxYoung bounds those entries under a flood of commits.
const maxYoung = 100

// Stored describes an entry without opening it.
type Stored struct {
	Record  revision.Record
	Created time.Time
	name    string
}

// revisionNote names an entry's record. The first release used recordNote, and its
// ledger does not know which of our entries are in use. It passes over an entry only
// if that note cannot be parsed, which a missing one can, so ours have notARecord there.
const (
	revisionNote = "helm-lifecycle/revision"
	notARecord   = "see " + revisionNote
)

// Entries lists a release's entries, newest first.
func (s Store) Entries(ctx context.Context, r Release) ([]Stored, error) {
	items, err := s.secrets(ctx, r)
	return entriesAmong(items), err
}

func entriesAmong(items []metav1.PartialObjectMetadata) (entries []Stored) {
	for _, item := range items {
		e := Stored{Created: storedAt(item.ObjectMeta), name: item.Name}
		record := cmp.Or(item.Annotations[revisionNote], item.Annotations[recordNote])
		if item.Labels[kindLabel] == entryKind && e.Record.UnmarshalText([]byte(record)) == nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b Stored) int {
		return cmp.Or(b.Created.Compare(a.Created), b.Record.Number-a.Record.Number)
	})
	return entries
}

// Trim deletes a release's oldest entries, and the pieces that no entry needs.
// It keeps the entries that the ledger has in use, and the given ones.
func (s Store) Trim(ctx context.Context, state *State, keep ...revision.Record) error {
	items, err := s.secrets(ctx, state.Release)
	if err != nil {
		return err
	}
	return s.remove(ctx, state.Release, items, surplus(entriesAmong(items), state.Ledger, keep, time.Now()))
}

func surplus(entries []Stored, ledger revision.Ledger, keep []revision.Record, now time.Time) (old []Stored) {
	keep = append(ledger.InUse(), keep...)
	count := map[bool]int{}
	for _, e := range entries {
		if slices.Contains(keep, e.Record) {
			continue
		}
		used := slices.ContainsFunc(ledger.Uses, func(u revision.Use) bool { return u.Record == e.Record })
		count[used]++
		limit := kept
		if !used && now.Sub(e.Created) < youth {
			limit = maxYoung
		}
		if count[used] > limit {
			old = append(old, e)
		}
	}
	return old
}

// Drop deletes all of a release that is in the state Deleted.
func (s Store) Drop(ctx context.Context, r Release) error {
	return s.dropIf(ctx, r, func(state *State) bool { return state.Ledger.Current().State == revision.Deleted })
}

// dropIf lists the entries before it reads the state. An Application that is
// made again in the meantime rewrites the state before it adds an entry, and so
// loses nothing. The state goes last, so that an interrupted call can be repeated.
func (s Store) dropIf(ctx context.Context, r Release, wanted func(*State) bool) error {
	items, err := s.secrets(ctx, r)
	if err != nil {
		return err
	}
	state, found, err := s.load(ctx, r)
	if err != nil || found == nil || !wanted(state) {
		return err
	}
	entries := entriesAmong(items)
	if found.Name != r.ledgerName() {
		entries = append(entries, Stored{name: r.ledgerName()})
	}
	if err := s.remove(ctx, r, items, entries); err != nil {
		return err
	}
	return s.failed("delete from", kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(found.Name), found.ResourceVersion)))
}

// remove deletes entries from among a release's Secrets, and then their pieces.
func (s Store) remove(ctx context.Context, r Release, items []metav1.PartialObjectMetadata, entries []Stored) error {
	for _, e := range entries {
		if err := kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(e.name), "")); err != nil {
			return s.failed("delete from", err)
		}
		items = slices.DeleteFunc(items, func(item metav1.PartialObjectMetadata) bool { return item.Name == e.name })
	}
	return s.collect(ctx, r, items, time.Now())
}
