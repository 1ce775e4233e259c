package revision

import (
	"fmt"
	"slices"
	"time"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// Bounds that keep a ledger small over years of releases.
const (
	maxUses   = 100
	maxOffers = 10
)

// Ledger is what has been seen of one release at one destination. Its JSON form
// is part of the store's format.
type Ledger struct {
	// Life is random, so that a release made again shares no record with its predecessor.
	Life string `json:"life"`
	// Standing is empty in a ledger of format 1. Read it through Current.
	Standing
	// Suspended is what the release goes back to if a loss or a deletion proves untrue, or a reinstall is withdrawn.
	Suspended *Suspended `json:"suspended,omitempty"`
	DeletedAt time.Time  `json:"deletedAt,omitzero"`

	// UID, Created and Generation identify the newest status that was observed.
	UID        string    `json:"uid,omitempty"`
	Created    time.Time `json:"created,omitzero"`
	Generation int64     `json:"generation,omitempty"`

	Guard

	// Asked is set once generate has said which values of reinstall and rerun stand in Git.
	Asked bool `json:"asked,omitempty"`
	// Reinstalls are the tokens of reinstall that ask for nothing any more, and Rerun is that of rerun.
	Reinstalls []string `json:"reinstalls,omitempty"`
	Rerun      string   `json:"rerun,omitempty"`
	// HelmRevision is the highest revision of the Helm CLI that the release has been taken over from.
	HelmRevision int `json:"helmRevision,omitempty"`

	// Uses are the records that reached the cluster, by rising number. Those up
	// to Floor belong to a release that was lost, or that left the plugin.
	Uses  []Use `json:"uses,omitempty"`
	Floor int   `json:"floor,omitempty"`
	// Offers are the records that the last commits were given.
	Offers []Offer `json:"offers,omitempty"`
	// Last is the record of the last sync, and Synced of the last that succeeded with hooks.
	Last   Record `json:"last,omitzero"`
	Synced Record `json:"synced,omitzero"`
	Contents
	// Leftovers are the hook objects that the finished syncs of the record LeftBy have made.
	Leftovers []manifest.Key `json:"leftovers,omitempty"`
	LeftBy    Record         `json:"leftBy,omitzero"`
	// Found are the objects that were live before any sync of the plugin.
	Found []manifest.Key `json:"found,omitempty"`
	// Renders counts the times that the unsynced revisions were dropped, as when a lookup's answer has changed.
	Renders int `json:"renders,omitempty"`

	// SeenLive is set once a comparison has shown the release. An empty one after that is not just late.
	SeenLive bool `json:"seenLive,omitempty"`

	// Syncs counts the history entries accounted for; Prior of them came before the release.
	Syncs int `json:"syncs,omitempty"`
	Prior int `json:"prior,omitempty"`
	// NativeSyncs is one more than the length of the history when a sync without the plugin was last accounted for.
	NativeSyncs int `json:"nativeSyncs,omitempty"`
	// Folded and Finished identify the last ended sync that was accounted for.
	Folded   string    `json:"folded,omitempty"`
	Finished time.Time `json:"finished,omitzero"`

	// Installed, Ended and Vacancy are how format 1 held the state. They are read
	// only while Standing is empty, and follow it from then on.
	Installed bool     `json:"installed,omitempty"`
	Ended     bool     `json:"ended,omitempty"`
	Vacancy   *Vacancy `json:"vacancy,omitempty"`
}

// Use is a record of which a real sync was attempted.
type Use struct {
	Record Record `json:"record"`
	// Applied is set once its resources have been applied, and Done once a sync of it has succeeded with hooks.
	Applied bool `json:"applied,omitempty"`
	Done    bool `json:"done,omitempty"`
	// Failed is set if a sync of it was seen to end in any other way.
	Failed bool `json:"failed,omitempty"`
	// Current is set if the contents were still those it was rendered with when its first sync began.
	Current bool `json:"current,omitempty"`
}

// Offer is the record that a commit was last given.
type Offer struct {
	Commit string `json:"commit"`
	Record Record `json:"record"`
}

// NewLedger starts a ledger. The seed must not repeat.
func NewLedger(seed string) Ledger { return Ledger{Life: protocol.Hash(6, seed)} }

// Current returns the release's state and its cause.
func (l Ledger) Current() Standing { return l.open().Standing }

// Deleted returns when the Application was deleted, for a release in that state.
func (l Ledger) Deleted() time.Time { return l.open().DeletedAt }

// HoldsNothing reports whether no revision has been synced or adopted.
func (l Ledger) HoldsNothing() bool { return len(l.Uses) == 0 }

// Adopt notes that the release is running at a revision of at least number,
// with the given hooks left in the cluster. It returns the record under which
// its objects must be stored; digest tells one adoption from another.
func (l Ledger) Adopt(number int, digest string, hooks []manifest.Key) (Ledger, Record) {
	l = l.open()
	record := Record{
		Number: max(number, l.highest(), 1), Operation: Adopted,
		Inputs: Inputs{Digest: protocol.Hash(16, digest)}, Life: l.Life, Basis: l.basis(),
	}
	l.Prior, l.Floor = 0, min(l.Floor, record.Number-1)
	l.HelmRevision = max(l.HelmRevision, number)
	// Whatever stands in Git by the next render was written before this, and asks for nothing.
	l.Asked = false
	l.Contents, l.Leftovers = Contents{Applied: record, Owners: map[manifest.Key]Record{}}, nil
	for _, key := range hooks {
		l.Owners[key] = record
	}
	*l.use(record) = Use{Record: record, Applied: true, Done: true}
	l.Synced = record
	l.apply(adopted)
	return l.closed(), record
}

// Ask notes a question before it is decided. The first values of reinstall and
// rerun that a ledger meets may have stood in Git for a year, so they are no request.
func (l Ledger) Ask(q Question) Ledger {
	l = l.open()
	if !l.Asked {
		l.Asked, l.Rerun = true, q.Rerun
		l.spend(q.Reinstall)
		if l.Latch.Count == 0 && !l.Latched {
			l.Latch.Reinstall = q.Reinstall
		}
	}
	return l.closed()
}

// Offer notes that a commit was given a record. When
// a sync of that commit leaves no other trace, this says which record it had.
func (l Ledger) Offer(commit string, r Record) Ledger {
	if l.offerFor([]string{commit}) == r {
		return l
	}
	offers := slices.DeleteFunc(slices.Clone(l.Offers), func(o Offer) bool { return o.Commit == commit })
	offers = append(offers, Offer{commit, r})
	l.Offers = offers[max(0, len(offers)-maxOffers):]
	return l
}

func (l Ledger) offerFor(commits []string) Record {
	for _, o := range slices.Backward(l.Offers) {
		if slices.Contains(commits, o.Commit) {
			return o.Record
		}
	}
	return Record{}
}

// TakenOver returns the ledger for another Application, or for one that was
// restored to an earlier state. Any status then counts as newer than those it has
// seen, and the values of reinstall and rerun that it meets first as no request.
func (l Ledger) TakenOver() Ledger {
	l = l.open()
	l.Created, l.Generation, l.Asked = time.Time{}, 0, false
	return l
}

// SawSameAs reports whether two ledgers have last observed the same status.
func (l Ledger) SawSameAs(other Ledger) bool {
	return l.UID != "" && l.UID == other.UID && l.Generation == other.Generation
}

// LeftRunning returns a new ledger's knowledge that an Application of another project left the release behind.
func (l Ledger) LeftRunning() Ledger {
	l = l.open()
	l.apply(leftByOtherProject)
	return l.closed()
}

// InUse returns the records whose entries must be kept.
func (l Ledger) InUse() []Record {
	records := append(l.records(), l.Last, l.Synced, l.latest().Record)
	return slices.DeleteFunc(records, Record.IsZero)
}

// Verdict changes whenever answers that were given from the ledger may no longer hold.
func (l Ledger) Verdict() string {
	l = l.open()
	return fmt.Sprint(l.State, l.Latch, l.Floor, l.Synced, l.Applied, l.Doubtful, len(l.Found), len(l.Leftovers), l.Renders)
}

// open returns a copy that shares nothing with l, and that has a state whatever its format.
func (l Ledger) open() Ledger {
	l.Reinstalls, l.Uses, l.Found = slices.Clone(l.Reinstalls), slices.Clone(l.Uses), slices.Clone(l.Found)
	l.Leftovers, l.Contents = slices.Clone(l.Leftovers), l.clone()
	if l.State == "" {
		l.readFormat1()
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

// useOf returns the zero Use for a record that has not reached the cluster.
func (l Ledger) useOf(r Record) Use {
	for _, u := range l.Uses {
		if u.Record == r {
			return u
		}
	}
	return Use{}
}

func (l Ledger) used(r Record) bool { return !l.useOf(r).Record.IsZero() }

// use notes that a sync of r has begun, and returns its Use until the next call.
func (l *Ledger) use(r Record) *Use {
	if !l.used(r) {
		l.Uses = append(l.Uses[max(0, len(l.Uses)+1-maxUses):], Use{Record: r, Current: r.Basis == l.basis()})
		slices.SortStableFunc(l.Uses, func(a, b Use) int { return a.Record.Number - b.Record.Number })
	}
	l.Last = r
	return &l.Uses[slices.IndexFunc(l.Uses, func(u Use) bool { return u.Record == r })]
}

// spend notes that a token of reinstall asks for nothing any more.
func (l *Ledger) spend(token string) {
	if l.asksForInstall(token) {
		l.Reinstalls = append(l.Reinstalls[max(0, len(l.Reinstalls)+1-maxUses):], token)
	}
}

func (l Ledger) asksForInstall(token string) bool {
	return token != "" && !slices.Contains(l.Reinstalls, token)
}

// basis changes with anything that may change what a new render's lookups find.
func (l Ledger) basis() string {
	return protocol.Hash(6, fmt.Sprint(l.Contents), fmt.Sprint(l.Renders))
}
