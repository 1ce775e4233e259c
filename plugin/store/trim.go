package store

import (
	"cmp"
	"context"
	"slices"
	"time"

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

// Entries lists a release's entries, newest first.
func (s Store) Entries(ctx context.Context, r Release) ([]Stored, error) {
	items, err := s.Client.ListMetadata(ctx, s.ref(""), kindLabel+"="+entryKind+","+releaseLabel+"="+r.hash())
	var entries []Stored
	for _, item := range items {
		e := Stored{Created: storedAt(item.ObjectMeta), name: item.Name}
		if e.Record.UnmarshalText([]byte(item.Annotations[recordNote])) == nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b Stored) int {
		return cmp.Or(b.Created.Compare(a.Created), b.Record.Number-a.Record.Number)
	})
	return entries, s.failed("read", err)
}

// Trim deletes a release's oldest entries. It keeps those that the ledger has in use, and the given ones.
func (s Store) Trim(ctx context.Context, state *State, keep ...revision.Record) error {
	entries, err := s.Entries(ctx, state.Release)
	if err != nil {
		return err
	}
	return s.remove(ctx, surplus(entries, state.Ledger, keep, time.Now()))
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
	entries, err := s.Entries(ctx, r)
	if err != nil {
		return err
	}
	state, found, err := s.load(ctx, r)
	if err != nil || found == nil || !wanted(state) {
		return err
	}
	if found.Name != r.ledgerName() {
		entries = append(entries, Stored{name: r.ledgerName()})
	}
	if err := s.remove(ctx, entries); err != nil {
		return err
	}
	return s.failed("delete from", kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(found.Name), found.ResourceVersion)))
}

func (s Store) remove(ctx context.Context, entries []Stored) error {
	for _, e := range entries {
		if err := kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(e.name), "")); err != nil {
			return s.failed("delete from", err)
		}
	}
	return nil
}
