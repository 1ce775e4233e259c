package store

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/helmrecord"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin/revision"
)

// Entry is one rendered revision. It never changes once it is stored.
type Entry struct {
	Record revision.Record `json:"record"`
	// Chart and Commit are those of the first render.
	Chart  string `json:"chart,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Lookups says where that render's lookups were answered from.
	Lookups []string          `json:"lookups,omitempty"`
	Objects []manifest.Object `json:"objects"`

	// The fields below are missing from an entry of format 1.

	// Rules is the value of translate.CurrentRules when the revision was rendered.
	Rules int `json:"rules,omitempty"`
	// Notes is the chart's NOTES.txt, which may hold a password.
	Notes string `json:"notes,omitempty"`
	// Helm is set under helm-record. EndsHelmRecord is set if the revision before had it, and this one has not.
	Helm           *helmrecord.About `json:"helm,omitempty"`
	EndsHelmRecord bool              `json:"endsHelmRecord,omitempty"`
	// Earlier has the identity of each object that the release had by then.
	Earlier []manifest.Object `json:"earlier,omitempty"`
	// ForeignCRDs name the CRDs of crds/ that were there before the install, and that Objects so leaves out.
	ForeignCRDs []string `json:"foreignCRDs,omitempty"`
	// Carried are those of the earlier objects that this revision does not render as resources, and that may outlast it.
	Carried []Carried `json:"carried,omitempty"`
	// Partial is set if the release came from outside the plugin and was never adopted, so that lookups may miss its objects.
	Partial bool `json:"partial,omitempty"`
	// Answers let an entry that has not been synced be checked against the destination.
	Answers []Answer `json:"answers,omitempty"`
	// AtRisk is set if installing the chart a second time could destroy something.
	AtRisk bool `json:"atRisk,omitempty"`
	// Generated are the objects that came out differently in a second render, where one was made.
	Generated []manifest.Key `json:"generated,omitempty"`
	// Regenerated are the tokens of regenerate that this revision or an earlier one has acted on.
	Regenerated []string `json:"regenerated,omitempty"`
	// Inventory names the Secrets and ConfigMaps that adopt saw in the namespace and did not copy.
	Inventory []manifest.Key `json:"inventory,omitempty"`
}

// Carried is an object that an earlier revision made.
type Carried struct {
	manifest.Object
	// Body is the object's Text, which its JSON form leaves out.
	Body string `json:"body"`
	// Doubtful is set if the sync that was to make it may not have got so far.
	Doubtful bool `json:"doubtful,omitempty"`
	// UntilPruned is set for a resource that is there only as long as Argo CD lists it.
	UntilPruned bool `json:"untilPruned,omitempty"`
	// Borrowed is set for another owner's object, which adopt copied because the chart looks it up.
	Borrowed bool `json:"borrowed,omitempty"`
}

// Answer is a hash of what a lookup found.
type Answer struct {
	Query helm.Query `json:"query"`
	Sum   string     `json:"sum,omitempty"`
}

// Entry returns a stored revision, or nil if there is none. One that has lost a piece counts as none.
func (s Store) Entry(ctx context.Context, r Release, record revision.Record) (*Entry, error) {
	found, err := s.get(ctx, r.entryName(record))
	if found == nil {
		return nil, err
	}
	return s.readEntry(ctx, found)
}

func (s Store) readEntry(ctx context.Context, found *corev1.Secret) (*Entry, error) {
	content, err := open(found.Data[dataKey], format1, format2)
	if err != nil {
		return nil, s.unreadable(found.Name, err)
	}
	if content.version == format2 {
		var x index
		if err := content.decode(&x); err != nil {
			return nil, s.unreadable(found.Name, err)
		}
		pieces, err := s.readPieces(ctx, x.names())
		if errors.Is(err, errPieceGone) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		document, err := x.join(content.body, pieces)
		if err != nil {
			return nil, s.unreadable(found.Name, err)
		}
		content.header, content.body, _ = strings.Cut(document, "\n")
	}
	entry, err := decodeEntry(content.header, content.body)
	if err != nil {
		return nil, s.unreadable(found.Name, err)
	}
	return entry, nil
}

// Add stores a revision and returns it. If another replica was first, it returns that one's.
func (s Store) Add(ctx context.Context, r Release, entry *Entry) (*Entry, error) {
	data, pieces, err := encodeEntry(r, entry)
	if err != nil {
		return nil, err
	}
	return s.write(ctx, r, entry, data, pieces)
}

// write writes the entry's own Secret last, so a call that is cut off has stored no revision.
func (s Store) write(ctx context.Context, r Release, entry *Entry, data []byte, pieces []piece) (*Entry, error) {
	made := secret(entryKind, r.entryName(entry.Record), r, data)
	made.Annotations[revisionNote], made.Annotations[recordNote] = entry.Record.String(), notARecord
	made.Immutable = new(true)
	if len(pieces) == 0 {
		return s.create(ctx, made, entry)
	}
	made.Annotations[piecesNote] = listPieces(pieces)

	ctx, cancel := context.WithTimeout(ctx, maxWrite)
	defer cancel()
	draft, err := s.draft(ctx, r, pieces)
	if err != nil {
		return nil, err
	}
	if err := s.writePieces(ctx, r, pieces); err != nil {
		_ = s.Client.Delete(ctx, s.ref(draft), "") // Trim deletes one that is left
		return nil, err
	}
	// After an error the draft stays, since the API server may yet create the entry.
	stored, err := s.create(ctx, made, entry)
	if err == nil {
		_ = s.Client.Delete(ctx, s.ref(draft), "") // Trim deletes one that is left
	}
	return stored, err
}

// create writes an entry's own Secret, unless a whole entry has its name.
func (s Store) create(ctx context.Context, made *corev1.Secret, entry *Entry) (*Entry, error) {
	for race := 0; ; race++ {
		err := s.Client.Create(ctx, s.ref(""), made, nil)
		if err == nil {
			return entry, nil
		}
		if !apierrors.IsAlreadyExists(err) || race == maxRaces {
			return nil, s.failed("write to", err)
		}
		found, err := s.get(ctx, made.Name)
		if err != nil {
			return nil, err
		}
		if found == nil {
			continue
		}
		winner, err := s.readEntry(ctx, found)
		if winner != nil || err != nil {
			return winner, err
		}
		if err := s.deleteUnchanged(ctx, found.ObjectMeta); err != nil {
			return nil, err
		}
	}
}
