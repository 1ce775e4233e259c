// Package store keeps rendered revisions, and each release's ledger, as Secrets
// in a namespace of their own. Any number of replicas may use it at once.
//
// It may import application, revision and the leaves of internal.
package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/revision"
)

// Labels hold hashes, since names can be too long for them; annotations hold the names.
const (
	kindLabel       = "helm-lifecycle/kind"
	appLabel        = "helm-lifecycle/application"
	releaseLabel    = "helm-lifecycle/release"
	placeLabel      = "helm-lifecycle/place"
	supersededLabel = "helm-lifecycle/superseded"
	recordNote      = "helm-lifecycle/record"
)

// The values of kindLabel.
const (
	entryKind  = "entry"
	stateKind  = "state"
	ledgerKind = "ledger"
)

// Store is the Secrets of one namespace.
type Store struct {
	Client    *kube.Client
	Namespace string
}

// NamespaceVariable is the setting that names the store's namespace.
const NamespaceVariable = "HELM_LIFECYCLE_STORE_NAMESPACE"

// Namespace returns the store's namespace under the given settings.
func Namespace(getenv func(string) string) string {
	return cmp.Or(strings.TrimSpace(getenv(NamespaceVariable)), "helm-lifecycle")
}

// Release identifies a release by names alone, which a restore does not change.
type Release struct {
	App       string `json:"application"`
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ReleaseOf returns the named release of an Application at its present destination.
func (s Store) ReleaseOf(app *application.Application, name string) Release {
	destination := app.Spec.Destination
	return Release{App: app.Instance(s.Client.Namespace), Cluster: destination.Cluster(), Namespace: destination.Namespace, Name: name}
}

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

func (r Release) hash() string { return hash(r.App, r.Cluster, r.Namespace, r.Name) }

// entryName leaves out the cluster, so that an entry is still found when a
// destination is given by name instead of by server. The record's Life keeps
// the releases of different clusters apart.
func (r Release) entryName(record revision.Record) string {
	return fmt.Sprintf("entry-%s-%d", hash(r.App, r.Namespace, r.Name, record.String()), record.Number)
}

func (s Store) ref(name string) kube.Ref {
	return kube.Ref{Resource: kube.Secrets, Namespace: s.Namespace, Name: name}
}

func secret(kind, name string, r Release, data []byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{kindLabel: kind, appLabel: hash(r.App), releaseLabel: r.hash()},
			Annotations: map[string]string{appLabel: r.App, releaseLabel: r.Name},
		},
		Type: corev1.SecretType("helm-lifecycle/" + kind),
		Data: map[string][]byte{dataKey: data},
	}
}

// get returns nil for a Secret that does not exist.
func (s Store) get(ctx context.Context, name string) (*corev1.Secret, error) {
	var found corev1.Secret
	if err := s.Client.Get(ctx, s.ref(name), &found); err != nil {
		return nil, s.failed("read", kube.IgnoreNotFound(err))
	}
	return &found, nil
}

func (s Store) failed(verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return fmt.Errorf("cannot %s the store: create the namespace %s, and grant get, list, create, update and delete on its Secrets: %w", verb, s.Namespace, err)
	}
	return fmt.Errorf("cannot %s the store in namespace %s: %w", verb, s.Namespace, err)
}

func (s Store) unreadable(name string, err error) error {
	return fmt.Errorf("the store's Secret %s/%s cannot be read (%w); restore it from a backup, or delete it and run `adopt`", s.Namespace, name, err)
}
