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

// Stored describes an entry without opening it.
type Stored struct {
	Record  revision.Record
	Created time.Time
	name    string
}

// Entries lists a release's entries, newest first.
func (s Store) Entries(ctx context.Context, r Release) ([]Stored, error) {
	items, err := s.Client.ListMetadata(ctx, s.ref(""), kindLabel+"=entry,"+releaseLabel+"="+r.hash())
	var entries []Stored
	for _, item := range items {
		e := Stored{Created: item.CreationTimestamp.Time, name: item.Name}
		if e.Record.UnmarshalText([]byte(item.Annotations[recordNote])) == nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b Stored) int {
		return cmp.Or(b.Record.Number-a.Record.Number, b.Created.Compare(a.Created))
	})
	return entries, s.failed("read", err)
}

// Trim deletes a release's oldest entries. It keeps those that the ledger has in use, and the given ones.
func (s Store) Trim(ctx context.Context, state *State, keep ...revision.Record) error {
	entries, err := s.Entries(ctx, state.Release)
	if err != nil {
		return err
	}
	return s.remove(ctx, surplus(entries, state.Ledger, keep))
}

func surplus(entries []Stored, ledger revision.Ledger, keep []revision.Record) (names []string) {
	keep = append(ledger.InUse(), keep...)
	count := map[bool]int{}
	for _, e := range entries {
		if slices.Contains(keep, e.Record) {
			continue
		}
		used := slices.ContainsFunc(ledger.Uses, func(u revision.Use) bool { return u.Record == e.Record })
		if count[used]++; count[used] > kept {
			names = append(names, e.name)
		}
	}
	return names
}

// Drop deletes all of a release. The ledger goes last, so that an interrupted Drop can be repeated.
func (s Store) Drop(ctx context.Context, state *State) error {
	entries, err := s.Entries(ctx, state.Release)
	if err != nil {
		return err
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.name)
	}
	if err := s.remove(ctx, names); err != nil {
		return err
	}
	return s.remove(ctx, []string{state.Release.ledgerName()})
}

func (s Store) remove(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(name))); err != nil {
			return s.failed("delete from", err)
		}
	}
	return nil
}
