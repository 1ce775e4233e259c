package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
	maxManifestSize  = 4 * mebibyte
	registryLogins   = "registry config.json"
)

func registryCredential(ctx context.Context, file, host string) (auth.Credential, error) {
	store, err := credentials.NewStore(file, credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, fmt.Errorf("HELM_REGISTRY_CONFIG: %w", err)
	}
	credential, err := credentials.Credential(store)(ctx, registry.Reference{Registry: host}.Host())
	if err != nil {
		// The store's message can quote the password.
		return auth.EmptyCredential, fmt.Errorf("%s has no usable login for %s: write it again with `helm registry login`, without a credential helper", file, host)
	}
	return credential, nil
}

// inRegistry runs use on a chart's OCI repository. Like Docker, it falls back
// to plain HTTP for a registry on loopback alone.
func inRegistry[T any](r *repository, name string, use func(*orasremote.Repository) (T, error)) (T, error) {
	reference := registry.Reference{Registry: r.url.Host, Repository: strings.TrimPrefix(path.Join(r.url.Path, name), "/")}
	if reference.ValidateRepository() != nil {
		var none T
		return none, errors.New("a registry path takes only lower-case letters, digits and . _ - /")
	}
	charts := &orasremote.Repository{
		Reference: reference,
		Client: &auth.Client{
			Client:     r.http,
			Header:     http.Header{"User-Agent": {userAgent}},
			Credential: auth.StaticCredential(reference.Host(), r.credential),
			Cache:      auth.NewCache(),
		},
	}
	result, err := use(charts)
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(r.url) {
		charts.PlainHTTP = true
		result, err = use(charts)
	}
	return result, explainRegistry(err)
}

func explainRegistry(err error) error {
	if refused, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return statusError(refused.StatusCode, registryLogins)
	}
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError(http.StatusUnauthorized, registryLogins)
	case errors.Is(err, errdef.ErrNotFound):
		return errors.New("the registry has no such chart or version")
	default:
		return explain(err)
	}
}

func (r *repository) findInRegistry(ctx context.Context, name, version string) (listing, error) {
	return inRegistry(r, name, func(charts *orasremote.Repository) (listing, error) {
		chosen, err := chooseVersion(ctx, charts, version)
		if err != nil {
			return listing{}, err
		}
		// A tag cannot hold "+", so Helm writes "_".
		manifest, err := fetchManifest(ctx, charts, strings.ReplaceAll(chosen, "+", "_"))
		if err != nil {
			return listing{}, err
		}
		for _, layer := range manifest.Layers {
			if layer.MediaType == chartLayer || layer.MediaType == legacyChartLayer {
				return listing{Version: chosen, Digest: layer.Digest}, nil
			}
		}
		return listing{}, fmt.Errorf("tag %s is not a Helm chart: publish it with `helm push`", chosen)
	})
}

func chooseVersion(ctx context.Context, charts *orasremote.Repository, wanted string) (string, error) {
	wanted = strings.ReplaceAll(wanted, "_", "+")
	if IsExact(wanted) {
		return wanted, nil
	}
	versions, err := registry.Tags(ctx, charts)
	if err != nil {
		return "", err
	}
	for i, tag := range versions {
		versions[i] = strings.ReplaceAll(tag, "_", "+")
	}
	i, err := pick(versions, wanted)
	if err != nil {
		return "", err
	}
	return versions[i], nil
}

func fetchManifest(ctx context.Context, charts *orasremote.Repository, tag string) (*ocispec.Manifest, error) {
	descriptor, body, err := charts.FetchReference(ctx, tag)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := readAtMost(body, descriptor.Size, maxManifestSize)
	if err != nil {
		return nil, fmt.Errorf("manifest: %w", err)
	}
	if descriptor.Digest.Algorithm().FromBytes(data) != descriptor.Digest {
		return nil, fmt.Errorf("the manifest does not have the digest that the registry gives, %s", descriptor.Digest)
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("manifest: %w", err)
	}
	return &manifest, nil
}

func (r *repository) downloadFromRegistry(ctx context.Context, name string, found listing) ([]byte, error) {
	return inRegistry(r, name, func(charts *orasremote.Repository) ([]byte, error) {
		descriptor, body, err := charts.Blobs().FetchReference(ctx, found.Digest.String())
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return readAtMost(body, descriptor.Size, maxChartSize)
	})
}
