package chart

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"argocd-helm-lifecycle/internal/remote"
)

// buildDependencies is `helm dependency build`, which native Argo CD runs only
// when a dependency is missing from charts/. It then replaces vendored archives
// too, so that every dependency with a repository is at its locked version.
func (s *Source) buildDependencies(ctx context.Context, helm *helmchart.Chart) error {
	missing := func(d *helmchart.Dependency) bool { return !slices.ContainsFunc(helm.Dependencies(), named(d.Name)) }
	if !slices.ContainsFunc(helm.Metadata.Dependencies, missing) {
		return nil
	}
	subcharts := slices.Clone(helm.Dependencies())
	var built []*helmchart.Chart
	for _, d := range helm.Metadata.Dependencies {
		if d.Repository == "" && !missing(d) {
			continue
		}
		subchart, err := s.dependency(ctx, d, helm.Lock)
		if err != nil {
			return fmt.Errorf("dependency %s: %w", d.Name, err)
		}
		subcharts = slices.DeleteFunc(subcharts, named(d.Name))
		// A chart that is listed under several aliases is one subchart.
		if !slices.ContainsFunc(built, func(c *helmchart.Chart) bool {
			return c.Name() == d.Name && c.Metadata.Version == subchart.Metadata.Version
		}) {
			built = append(built, subchart)
		}
	}
	helm.SetDependencies(append(subcharts, built...)...)
	return nil
}

func named(name string) func(*helmchart.Chart) bool {
	return func(c *helmchart.Chart) bool { return c.Name() == name }
}

func (s *Source) dependency(ctx context.Context, d *helmchart.Dependency, lock *helmchart.Lock) (*helmchart.Chart, error) {
	version, err := lockedVersion(d, lock)
	if err != nil {
		return nil, err
	}
	var files []*file
	if folder, local := strings.CutPrefix(d.Repository, "file://"); local {
		s.floating = true
		files, err = s.reader.chart(filepath.Join(s.request.Tree.Dir, folder))
	} else if d.Repository == "" {
		err = errors.New("it has no repository and is not in charts/: add one or the other")
	} else {
		s.floating = s.floating || !remote.IsExact(version)
		files, err = s.pull(ctx, d.Repository, d.Name, version)
	}
	if err != nil {
		return nil, err
	}
	subchart, err := s.parse(files)
	if err == nil && (subchart.Name() != d.Name || !satisfies(subchart.Metadata.Version, d.Version)) {
		err = fmt.Errorf("found %s %s, where Chart.yaml asks for version %s", subchart.Name(), subchart.Metadata.Version, d.Version)
	}
	return subchart, err
}

func lockedVersion(d *helmchart.Dependency, lock *helmchart.Lock) (string, error) {
	if lock == nil || strings.HasPrefix(d.Repository, "file://") {
		return d.Version, nil
	}
	for _, locked := range lock.Dependencies {
		if locked != nil && locked.Name == d.Name && (locked.Version == d.Version || satisfies(locked.Version, d.Version)) {
			return locked.Version, nil
		}
	}
	return "", fmt.Errorf("Chart.lock has no version that matches %q: run `helm dependency update` and commit the lock file", d.Version) //nolint:staticcheck // a file name
}

func satisfies(version, constraint string) bool {
	return constraint == "" || chartutil.IsCompatibleRange(constraint, version)
}
