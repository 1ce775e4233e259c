package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	// Some repositories serve charts only to a client that calls itself Helm.
	userAgent       = "Helm/3 argocd-helm-lifecycle"
	responseTimeout = 30 * time.Second
	maxRedirects    = 10
)

// A repository is a server that the project may use, and the means to reach it.
type repository struct {
	url                *url.URL // without a login
	credential         auth.Credential
	passCredentialsAll bool
	http               *http.Client

	// These are for a registry.
	plainHTTP      bool
	tokens         auth.Cache
	registryConfig string
}

// open is the one way to a repository, so the policy also guards the cache.
func (c *Client) open(ctx context.Context, address, chart string) (*repository, error) {
	known, err := c.logins()
	if err != nil {
		return nil, err
	}
	target, entry, err := known.locate(address, chart)
	if err != nil {
		return nil, err
	}
	rules, err := c.policy()
	if err != nil {
		return nil, err
	}
	if err := rules.check(c.project, below(target, chart)); err != nil {
		return nil, err
	}
	tlsConfig, err := entry.tlsConfig()
	if err != nil {
		return nil, err
	}
	repo := &repository{
		url:                target,
		credential:         auth.Credential{Username: entry.Username, Password: entry.Password},
		passCredentialsAll: entry.PassCredentialsAll,
		http:               newHTTPClient(tlsConfig, entry.PassCredentialsAll),
		plainHTTP:          c.PlainHTTP || entry.PlainHTTP,
		tokens:             auth.NewCache(),
		registryConfig:     c.registryConfig,
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		repo.credential, target.User = auth.Credential{Username: user.Username(), Password: password}, nil
	}
	if repo.isRegistry() && repo.credential == auth.EmptyCredential {
		repo.credential, err = registryCredential(ctx, c.registryConfig, target.Host)
	}
	return repo, err
}

func (r *repository) isRegistry() bool { return r.url.Scheme == schemeOCI }

// scope tells apart the callers that may share downloads: what one login could
// read is not served to another.
func (r *repository) scope() string {
	return cacheKey(strings.TrimSuffix(r.url.String(), "/"),
		r.credential.Username, r.credential.Password, r.credential.RefreshToken, r.credential.AccessToken)
}

func newHTTPClient(config *tls.Config, passCredentialsAll bool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			TLSClientConfig:       config,
			ForceAttemptHTTP2:     true,
			TLSHandshakeTimeout:   responseTimeout,
			ResponseHeaderTimeout: responseTimeout,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= maxRedirects {
				return errors.New("too many redirects")
			}
			// net/http would still send the login to a subdomain or another port.
			if !passCredentialsAll && !sameServer(via[0].URL, next.URL) {
				next.Header.Del("Authorization")
			}
			next.Header.Del("Referer")
			return nil
		},
	}
}

func (r *repository) get(ctx context.Context, target *url.URL, header http.Header, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, explain(err)
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", userAgent)
	mayHaveLogin := r.passCredentialsAll || origin(target) == origin(r.url)
	if mayHaveLogin && r.credential != auth.EmptyCredential {
		request.SetBasicAuth(r.credential.Username, r.credential.Password)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode, "repositories.yaml")
	}
	return readAtMost(response.Body, response.ContentLength, limit)
}

func readAtMost(body io.Reader, announced, limit int64) ([]byte, error) {
	if announced <= limit {
		data, err := io.ReadAll(io.LimitReader(body, limit+1))
		if err != nil {
			return nil, fmt.Errorf("the download broke off: %w", err)
		}
		if int64(len(data)) <= limit {
			return data, nil
		}
	}
	return nil, tooLarge(limit)
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MiB", limit/mebibyte)
}

// statusError leaves out the server's own words, which may echo the request.
func statusError(code int, loginFile string) error {
	status := fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		return fmt.Errorf("%s: check the login for it in the sidecar's %s", status, loginFile)
	}
	return errors.New(status)
}

// explain drops the URL that net/http puts in its errors, query included.
func explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w: for a private CA, set caFile in the sidecar's repositories.yaml", err)
	}
	return err
}
