package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/revision"
)

// storedNote holds the time at which a restored Secret was first made.
const storedNote = "helm-lifecycle/stored"

// stateKinds are the kinds of Secret that hold a release's State. No other kind changes once it is made.
var stateKinds = []string{ledgerKind, stateKind}

// Restored says what Restore did, or would do.
type Restored struct {
	// Secrets counts those that were written, and Present those that the store had already.
	Secrets, Present int
	// Overtaken are the releases that have been deployed or adopted since their state was lost. They keep their new state.
	Overtaken []Release
	// Unreadable has an error for each Secret that was left out, as the backup's own copy is of no use.
	Unreadable []error
	// Applications are all that the backup has a release of, by instance name.
	Applications []string
}

// Restore puts back what the store lacks of a backup, and takes nothing from a
// release that has moved on. It may be repeated, interrupted, and run beside
// generate and watch. With dryRun it only reads.
func (s Store) Restore(ctx context.Context, secrets []corev1.Secret, dryRun bool) (Restored, error) {
	r := &restoration{store: s, dryRun: dryRun, states: map[Release]*savedState{}}
	for _, saved := range secrets {
		r.add(saved)
	}
	if len(r.fixed)+len(r.states)+len(r.Unreadable) == 0 {
		return Restored{}, errors.New("the backup holds no release: was it made after the store was lost, or of another namespace? Take an earlier one")
	}
	err := r.run(ctx)
	return r.Restored, err
}

// restoration is one call of Restore.
type restoration struct {
	Restored
	store  Store
	dryRun bool
	// fixed are the backup's Secrets that never change: entries, and whatever they refer to.
	fixed  []*corev1.Secret
	states map[Release]*savedState
}

// savedState is one release's State in a backup. It has a Secret for each format that it has been kept in.
type savedState struct {
	secrets []*corev1.Secret
	lives   []string
}

// add sorts one Secret of the backup. It passes over those that are not the store's, drafts, and watch's report.
func (r *restoration) add(saved corev1.Secret) {
	kind := saved.Labels[kindLabel]
	if kind == "" || kind == draftKind || saved.Name == reportName {
		return
	}
	if !slices.Contains(stateKinds, kind) {
		if slices.Contains([]string{entryKind, pieceKind}, kind) && !intact(&saved) {
			r.Unreadable = append(r.Unreadable, fmt.Errorf("%s: it is damaged", saved.Name))
			return
		}
		r.fixed = append(r.fixed, r.store.revived(saved))
		return
	}
	var state State
	if _, err := unpack(saved.Data[dataKey], &state); err != nil {
		r.Unreadable = append(r.Unreadable, fmt.Errorf("%s: %w", saved.Name, err))
		return
	}
	if r.states[state.Release] == nil {
		r.states[state.Release] = &savedState{}
	}
	of := r.states[state.Release]
	of.secrets, of.lives = append(of.secrets, r.store.revived(saved)), append(of.lives, state.Ledger.Life)
}

// run writes nothing before what it refers to, so that a render in between finds either all that it needs or none.
func (r *restoration) run(ctx context.Context) error {
	isEntry := func(s *corev1.Secret) bool { return s.Labels[kindLabel] == entryKind }
	entries := slices.DeleteFunc(slices.Clone(r.fixed), func(s *corev1.Secret) bool { return !isEntry(s) })
	ordered := append(slices.DeleteFunc(r.fixed, isEntry), entries...)
	for _, saved := range ordered {
		written, err := r.restoreFixed(ctx, saved)
		if err != nil {
			return err
		}
		r.count(written, 1)
	}

	releases := slices.SortedFunc(maps.Keys(r.states), func(a, b Release) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	for _, release := range releases {
		if err := r.restoreState(ctx, release); err != nil {
			return err
		}
		r.Applications = append(r.Applications, release.App)
	}
	r.Applications = slices.Compact(r.Applications)
	if r.dryRun {
		return nil
	}

	// Until a release had its state back, watch could not tell which of its entries are in use, and may have trimmed them.
	for _, saved := range ordered {
		if _, err := r.restoreFixed(ctx, saved); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) count(written bool, secrets int) {
	if written {
		r.Secrets += secrets
	} else {
		r.Present += secrets
	}
}

// restoreFixed keeps the store's own copy unless that is damaged, since Argo CD may have been served from it.
func (r *restoration) restoreFixed(ctx context.Context, saved *corev1.Secret) (written bool, _ error) {
	s := r.store
	present, err := s.get(ctx, saved.Name)
	if err != nil {
		return false, err
	}
	repairs := present != nil && !intact(present) && intact(saved)
	if present != nil && !repairs {
		if !marked(present.ObjectMeta) || r.dryRun {
			return false, nil
		}
		// watch is about to delete this piece, having seen none of the entries that need it.
		unmarked, err := s.setMark(ctx, present, "false")
		if unmarked || err != nil {
			return false, err
		}
		return r.restoreFixed(ctx, saved)
	}
	if r.dryRun {
		return true, nil
	}
	if repairs {
		// An immutable Secret cannot be updated.
		if err := kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(present.Name), present.ResourceVersion)); err != nil {
			return false, s.failed("delete from", err)
		}
	}
	err = s.Client.Create(ctx, s.ref(""), saved, nil)
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return true, s.failed("write to", err)
}

// restoreState looks again whenever generate or watch has written in between.
func (r *restoration) restoreState(ctx context.Context, release Release) error {
	s, saved := r.store, r.states[release]
	for race := 0; ; race++ {
		// This comes before the state is judged, so that any later write to it is a conflict.
		selector := fmt.Sprintf("%s in (%s),%s=%s", kindLabel, strings.Join(stateKinds, ","), releaseLabel, release.hash())
		present, err := s.Client.ListMetadata(ctx, s.ref(""), selector)
		if err != nil {
			return s.failed("read", err)
		}
		state, found, err := s.load(ctx, release)
		switch {
		case found != nil && !intact(found):
			// Any copy is better than a damaged one.
		case err != nil:
			return err
		case found == nil:
			// Nothing has asked for the release since it was lost.
		case slices.Contains(saved.lives, state.Ledger.Life):
			// The store has the backup's own state, or a later one.
			r.count(false, len(saved.secrets))
			return nil
		case hasDeployed(state.Ledger):
			r.Overtaken = append(r.Overtaken, release)
			return nil
		}
		if r.dryRun {
			r.count(true, len(saved.secrets))
			return nil
		}
		err = s.replaceState(ctx, present, saved.secrets)
		lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if !lostRace || race == maxRaces {
			r.count(true, len(saved.secrets))
			return s.failed("write to", err)
		}
	}
}

// hasDeployed tells a ledger that the cluster now depends on from one that a
// render began only because it found none. A sync that failed early does not count.
func hasDeployed(l revision.Ledger) bool {
	ownSuccess := func(u revision.Use) bool { return u.Done && u.Record.Life == l.Life }
	return l.Applied.Life == l.Life || slices.ContainsFunc(l.Uses, ownSuccess)
}

// replaceState makes the saved Secrets the release's only state. A present one
// of a later format than the backup's goes last: until then it hides the saved one.
func (s Store) replaceState(ctx context.Context, present []metav1.PartialObjectMetadata, saved []*corev1.Secret) error {
	versions := map[string]string{}
	for _, item := range present {
		versions[item.Name] = item.ResourceVersion
	}
	for _, secret := range saved {
		var err error
		secret.ResourceVersion = versions[secret.Name]
		if secret.ResourceVersion == "" {
			err = s.Client.Create(ctx, s.ref(""), secret, nil)
		} else {
			err = s.Client.Update(ctx, s.ref(secret.Name), secret)
		}
		if err != nil {
			return err
		}
		delete(versions, secret.Name)
	}
	for name, version := range versions {
		if err := kube.IgnoreNotFound(s.Client.Delete(ctx, s.ref(name), version)); err != nil {
			return err
		}
	}
	return nil
}

// revived leaves out all that tied a Secret to the API server that it was read from.
func (s Store) revived(saved corev1.Secret) *corev1.Secret {
	notes := map[string]string{}
	maps.Copy(notes, saved.Annotations)
	delete(notes, corev1.LastAppliedConfigAnnotation)
	delete(notes, unusedNote)
	if stored := storedAt(saved.ObjectMeta); !stored.IsZero() {
		notes[storedNote] = stored.UTC().Format(time.RFC3339)
	}
	saved.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
	saved.ObjectMeta = metav1.ObjectMeta{Name: saved.Name, Namespace: s.Namespace, Labels: saved.Labels, Annotations: notes}
	return &saved
}

// storedAt looks past a restore, which must not make an old entry pass for a recent one.
func storedAt(meta metav1.ObjectMeta) time.Time {
	first, err := time.Parse(time.RFC3339, meta.Annotations[storedNote])
	if err != nil {
		return meta.CreationTimestamp.Time
	}
	return first
}

// intact goes by gzip's checksum alone, so that a later format is not taken for damage.
func intact(secret *corev1.Secret) bool {
	text, err := gzip.NewReader(bytes.NewReader(secret.Data[dataKey]))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(text, maxUnpacked+1))
	}
	return err == nil
}
