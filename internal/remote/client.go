// Package remote downloads charts and values files from Helm repositories, OCI
// registries and web servers, with the credentials in Helm's own files and
// within the operator's policy.
//
// It stays clear of Helm's getter, repo and registry packages, whose
// initialisation every render would pay for.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/helmpath"
)

const (
	mebibyte     = 1 << 20
	maxFileSize  = 16 * mebibyte
	maxChartSize = 64 * mebibyte
	maxIndexSize = 256 * mebibyte
	maxCacheSize = 512 * mebibyte
)

// Client downloads on behalf of one Argo CD project. It keeps each index that
// it has read, so make one per render. It is safe for concurrent use.
type Client struct {
	project        string
	registryConfig string
	cache          cache
	policy         func() (*policy, error)
	logins         func() (logins, error)
	indexes        sync.Map // repository scope → func() ([]byte, error)
}

// FromEnv returns a client for project, which is empty where it is not known.
// No file is read until the first download.
func FromEnv(project string) *Client {
	policyFile := os.Getenv(policyVariable)
	repositoryConfig := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	cacheDir := filepath.Join(os.TempDir(), "helm-lifecycle-cache-"+strconv.Itoa(os.Getuid()))
	return &Client{
		project:        project,
		registryConfig: cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")),
		cache:          cache{dir: cmp.Or(os.Getenv("HELM_LIFECYCLE_CACHE_DIR"), cacheDir), limit: maxCacheSize},
		policy:         sync.OnceValues(func() (*policy, error) { return loadPolicy(policyFile) }),
		logins:         sync.OnceValues(func() (logins, error) { return loadLogins(repositoryConfig) }),
	}
}

// Chart returns a chart's .tgz archive. The repository is an http(s):// or
// oci:// URL, a registry's host and path with no scheme, or @name or alias:name
// for an entry of repositories.yaml. The version is exact or a range; empty
// means the highest that is not a pre-release.
func (c *Client) Chart(ctx context.Context, repository, name, version string) ([]byte, error) {
	archive, err := c.chart(ctx, repository, name, version)
	if err != nil {
		return nil, fmt.Errorf("chart %s from %s: %w", strings.TrimSpace(name+" "+version), redact(repository), err)
	}
	return archive, nil
}

// IsFileURL reports whether File can take an address.
func IsFileURL(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// File returns the file at an http(s):// URL. It is never cached: nothing says
// which content to expect.
func (c *Client) File(ctx context.Context, url string) ([]byte, error) {
	data, err := c.file(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", redact(url), err)
	}
	return data, nil
}

func (c *Client) file(ctx context.Context, address string) ([]byte, error) {
	if !IsFileURL(address) {
		return nil, errors.New("a values file's URL must start with https:// or http://")
	}
	server, err := c.open(ctx, address, "")
	if err != nil {
		return nil, err
	}
	defer server.http.CloseIdleConnections()
	return server.get(ctx, server.url, maxFileSize)
}

// A listing is what a repository says about one version of a chart.
type listing struct {
	Version string        `json:"version"`
	URL     string        `json:"url,omitempty"` // as an index gives it; empty in a registry
	Digest  digest.Digest `json:"digest,omitempty"`
}

func (c *Client) chart(ctx context.Context, address, name, version string) ([]byte, error) {
	if name == "" || !plainPath(name) {
		return nil, fmt.Errorf("%q is not a chart name", name)
	}
	repo, err := c.open(ctx, address, name)
	if err != nil {
		return nil, err
	}
	defer repo.http.CloseIdleConnections()

	pinKey := cacheKey(repo.scope(), name, "version", version)
	pinned, fresh := c.cache.pin(pinKey)
	if fresh {
		if archive, err := c.archive(ctx, repo, name, *pinned); err == nil {
			return archive, nil
		}
	}
	found, err := c.find(ctx, repo, name, version)
	if err != nil {
		// As under native Argo CD, a version once pulled outlasts an outage.
		if pinned != nil {
			if archive, pinErr := c.archive(ctx, repo, name, *pinned); pinErr == nil {
				return archive, nil
			}
		}
		return nil, err
	}
	archive, err := c.archive(ctx, repo, name, found)
	if err == nil && IsExact(version) {
		found.Digest = cmp.Or(found.Digest, digest.FromBytes(archive))
		c.cache.putPin(pinKey, found)
	}
	return archive, err
}

func (c *Client) find(ctx context.Context, repo *repository, name, version string) (listing, error) {
	if repo.isRegistry() {
		return repo.findInRegistry(ctx, name, version)
	}
	once, _ := c.indexes.LoadOrStore(repo.scope(), sync.OnceValues(func() ([]byte, error) {
		return repo.get(ctx, repo.url.JoinPath("index.yaml"), maxIndexSize)
	}))
	index, err := once.(func() ([]byte, error))()
	if err != nil {
		return listing{}, fmt.Errorf("index.yaml: %w", err)
	}
	return findInIndex(index, name, version)
}

// archive returns the listed chart, from the cache if it can. The key includes
// the repository, or an index could claim another's chart by naming its digest.
func (c *Client) archive(ctx context.Context, repo *repository, name string, found listing) ([]byte, error) {
	if reference, ok := strings.CutPrefix(found.URL, "oci://"); ok {
		parent, tagged := path.Split(reference)
		chart, tag, _ := strings.Cut(tagged, ":")
		return c.Chart(ctx, "oci://"+parent, chart, cmp.Or(tag, found.Version))
	}
	key := func(sum digest.Digest) string { return cacheKey(repo.scope(), name, "digest", string(sum)) }
	if archive, ok := c.cache.archive(key(found.Digest), found.Digest); ok {
		return archive, nil
	}
	download := repo.downloadFromIndex
	if repo.isRegistry() {
		download = repo.downloadFromRegistry
	}
	archive, err := download(ctx, name, found)
	if err != nil {
		return nil, err
	}
	sum := digest.FromBytes(archive)
	if found.Digest != "" && sum != found.Digest {
		return nil, fmt.Errorf("the download has digest %s, but the repository lists %s: publish the chart and its index again", sum, found.Digest)
	}
	c.cache.put(key(sum), archive)
	return archive, nil
}
