package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
)

// Bounds that keep a ledger small over years of releases.
const (
	maxUses   = 100
	maxOwners = 50
)

// Ledger is what has been seen of one release at one destination. Its JSON form
// is part of the store's format.
type Ledger struct {
	// Life is random, so that a release made again shares no record with its predecessor.
	Life string `json:"life"`

	// UID, Created and Generation identify the newest Application that was observed.
	UID        string    `json:"uid,omitempty"`
	Created    time.Time `json:"created,omitzero"`
	Generation int64     `json:"generation,omitempty"`
	// Ended is set once a cascading deletion is under way.
	Ended bool `json:"ended,omitempty"`

	// Installed is set once the install hooks have run to success, or the release has arrived from elsewhere.
	Installed bool `json:"installed,omitempty"`
	// Reinstalls are the reinstall tokens that have had their install.
	Reinstalls []string `json:"reinstalls,omitempty"`
	// Uses are the records that reached the cluster, by rising number. Those up
	// to Floor belong to a release that was lost.
	Uses  []Use `json:"uses,omitempty"`
	Floor int   `json:"floor,omitempty"`
	// Last is the record of the last sync, and Synced of the last that succeeded with hooks.
	Last   Record `json:"last,omitzero"`
	Synced Record `json:"synced,omitzero"`
	Contents

	// SeenLive is set once a status has shown a record in the cluster.
	SeenLive bool     `json:"seenLive,omitempty"`
	Vacancy  *Vacancy `json:"vacancy,omitempty"`

	// Syncs counts the history entries accounted for; Prior of them came before the release.
	Syncs int `json:"syncs,omitempty"`
	Prior int `json:"prior,omitempty"`
	// Folded and Finished identify the last finished sync that was accounted for.
	Folded   string    `json:"folded,omitempty"`
	Finished time.Time `json:"finished,omitzero"`
}

// Use is a record of which a real sync was attempted.
type Use struct {
	Record Record `json:"record"`
	// Done is set once a sync of it has succeeded with hooks.
	Done bool `json:"done,omitempty"`
}

// Contents says which revision each object in the cluster came from.
type Contents struct {
	// Applied is the last record whose resources were all applied.
	Applied Record `json:"applied,omitzero"`
	// Owners has the exceptions: hooks' leftovers, resources that were kept,
	// and those that a failed or partial sync wrote.
	Owners map[manifest.Key]Record `json:"owners,omitempty"`
}

// Vacancy notes that nothing was left of the release. It is withdrawn if the
// release comes back, as from a backup, before a sync has built on it.
type Vacancy struct {
	// Floor is the highest number used when it was noticed.
	Floor int `json:"floor"`
	// Deferred is set while the sync that was running then goes on, whose answer must not change.
	Deferred bool `json:"deferred,omitempty"`
}

// NewLedger starts a ledger. The seed must not repeat.
func NewLedger(seed string) Ledger { return Ledger{Life: hash(6, seed)} }

// Adopt notes that the release is running at a revision of at least number,
// with the given hooks left in the cluster. It returns the record under which
// its objects must be stored; digest tells one adoption from another.
func (l Ledger) Adopt(number int, digest string, hooks []manifest.Key) (Ledger, Record) {
	l = l.clone()
	record := Record{Number: max(number, l.highest(), 1), Operation: Adopted, Inputs: Inputs{Digest: hash(16, digest)}, Life: l.Life, Basis: l.basis()}
	l.Vacancy, l.Prior, l.Owners = nil, 0, map[manifest.Key]Record{}
	l.Floor = min(l.Floor, record.Number-1)
	l.complete(record)
	for _, key := range hooks {
		l.Owners[key] = record
	}
	return l, record
}

// InUse returns the records whose entries must be kept.
func (l Ledger) InUse() []Record {
	records := slices.AppendSeq([]Record{l.Last, l.Synced, l.Applied, l.latest().Record}, maps.Values(l.Owners))
	return slices.DeleteFunc(records, Record.IsZero)
}

// Verdict changes whenever answers that were given from the ledger may no longer hold.
func (l Ledger) Verdict() string {
	return fmt.Sprint(l.Installed, l.Floor, l.Vacancy != nil && !l.Vacancy.Deferred, l.Synced, l.Applied)
}

func (l Ledger) clone() Ledger {
	l.Reinstalls, l.Uses, l.Owners = slices.Clone(l.Reinstalls), slices.Clone(l.Uses), maps.Clone(l.Owners)
	if l.Owners == nil {
		l.Owners = map[manifest.Key]Record{}
	}
	if l.Vacancy != nil {
		l.Vacancy = new(*l.Vacancy)
	}
	return l
}

func (l Ledger) latest() Use {
	if len(l.Uses) == 0 {
		return Use{}
	}
	return l.Uses[len(l.Uses)-1]
}

func (l Ledger) highest() int { return l.latest().Record.Number }

func (l Ledger) index(r Record) int {
	return slices.IndexFunc(l.Uses, func(u Use) bool { return u.Record == r })
}

func (l *Ledger) use(r Record) {
	if l.index(r) < 0 {
		l.Uses = append(l.Uses, Use{Record: r})
		slices.SortStableFunc(l.Uses, func(a, b Use) int { return a.Record.Number - b.Record.Number })
		l.Uses = l.Uses[max(0, len(l.Uses)-maxUses):]
	}
	l.Last = r
}

// complete notes that r is deployed, hooks and all.
func (l *Ledger) complete(r Record) {
	l.use(r)
	if i := l.index(r); i >= 0 {
		l.Uses[i].Done = true
	}
	l.Applied, l.Synced = r, r
	// A stale render of a lost release has no install hooks to its credit.
	l.Installed = l.Installed || r.Number > l.Floor
	if r.Reinstall != "" && !slices.Contains(l.Reinstalls, r.Reinstall) {
		l.Reinstalls = append(l.Reinstalls[max(0, len(l.Reinstalls)-maxUses):], r.Reinstall)
	}
}

// startOver acts on a vacancy. Numbers go on upward.
func (l *Ledger) startOver() {
	l.Floor, l.Vacancy = l.Vacancy.Floor, nil
	l.Installed, l.SeenLive, l.Synced = false, false, Record{}
	l.Contents = Contents{Owners: map[manifest.Key]Record{}}
}

// forgetOldOwners stops hooks that are named by revision from pinning every entry.
// The oldest owner stays: it is the install, whose leftovers matter most.
func (l *Ledger) forgetOldOwners() {
	var numbers []int
	for _, r := range l.Owners {
		numbers = append(numbers, r.Number)
	}
	slices.Sort(numbers)
	if numbers = slices.Compact(numbers); len(numbers) > maxOwners {
		maps.DeleteFunc(l.Owners, func(_ manifest.Key, r Record) bool { return r.Number == numbers[1] })
	}
}

func (c Contents) basis() string {
	parts := make([]string, 0, len(c.Owners))
	for key, r := range c.Owners {
		parts = append(parts, strings.Join([]string{key.Group, key.Kind, key.Namespace, key.Name, r.String()}, "/"))
	}
	slices.Sort(parts)
	return hash(6, append(parts, c.Applied.String())...)
}
