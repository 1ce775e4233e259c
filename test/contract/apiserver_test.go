package contract

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// apiServer serves one Application, as Argo CD's types encode it, and keeps the
// store's Secrets. It forbids everything else, as the shipped RBAC does.
type apiServer struct {
	mutex   sync.Mutex
	app     *v1alpha1.Application
	secrets map[string]corev1.Secret
}

func serve(t *testing.T, app *v1alpha1.Application) {
	t.Helper()
	api := &apiServer{app: app, secrets: map[string]corev1.Secret{}}
	const secrets = "/api/v1/namespaces/helm-lifecycle/secrets"
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /apis/argoproj.io/v1alpha1/namespaces/argocd/applications/" + app.Name: api.application,
		"GET " + secrets + "/{name}": api.getSecret,
		"GET " + secrets:             api.listSecrets,
		"POST " + secrets:            api.putSecret,
		"PUT " + secrets + "/{name}": api.putSecret,
		"/":                          func(*http.Request) (int, any) { return http.StatusForbidden, nil },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			api.mutex.Lock()
			defer api.mutex.Unlock()
			code, body := handle(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(code)
			if err := json.NewEncoder(w).Encode(body); err != nil {
				t.Error(err)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, namespace: argocd}}]
clusters: [{name: test, cluster: {server: %q}}]`, server.URL), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
}

func (a *apiServer) application(*http.Request) (int, any) { return http.StatusOK, a.app }

func (a *apiServer) getSecret(r *http.Request) (int, any) {
	if secret, found := a.secrets[r.PathValue("name")]; found {
		return http.StatusOK, secret
	}
	return http.StatusNotFound, nil
}

func (a *apiServer) listSecrets(r *http.Request) (int, any) {
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil {
		return http.StatusBadRequest, nil
	}
	var list corev1.SecretList
	for _, secret := range a.secrets {
		if selector.Matches(labels.Set(secret.Labels)) {
			list.Items = append(list.Items, secret)
		}
	}
	return http.StatusOK, list
}

func (a *apiServer) putSecret(r *http.Request) (int, any) {
	var secret corev1.Secret
	if json.NewDecoder(r.Body).Decode(&secret) != nil {
		return http.StatusBadRequest, nil
	}
	if _, found := a.secrets[secret.Name]; found && r.Method == http.MethodPost {
		return http.StatusConflict, nil
	}
	secret.ResourceVersion = "1"
	a.secrets[secret.Name] = secret
	return http.StatusOK, secret
}
