package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// IsExact reports whether version names one release. "1.2" is a range.
func IsExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// pick returns the position of the version spelled as wanted, or else of the
// highest in that range, as IndexFile.Get does in Helm 3.22.
func pick(versions []string, wanted string) (int, error) {
	if i := slices.Index(versions, wanted); i >= 0 && wanted != "" {
		return i, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return 0, fmt.Errorf("%q is neither a version nor a range such as 1.2.x", wanted)
	}
	var highest, best *semver.Version
	position := 0
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			highest = version
		}
		if constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, position = version, i
		}
	}
	switch {
	case best != nil:
		return position, nil
	case highest != nil:
		return 0, fmt.Errorf("no version matches; the highest is %s", highest.Original())
	default:
		return 0, errors.New("the repository has no version of that chart")
	}
}
