package helm

import (
	"slices"

	"github.com/gobwas/glob"
)

// EveryFile is the pattern that matches all files.
const EveryFile = "**"

// Reads are the arguments of calls to .Files, whether or not the files exist.
// They hold for the top chart and each subchart alike. The store keeps their JSON form.
type Reads struct {
	Names []string `json:"names,omitempty"`
	Globs []string `json:"globs,omitempty"`
}

// IsZero reports whether nothing was read.
func (r Reads) IsZero() bool { return len(r.Names)+len(r.Globs) == 0 }

// Union returns the reads of both.
func (r Reads) Union(other Reads) Reads {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Reads{Names: union(r.Names, other.Names), Globs: union(r.Globs, other.Globs)}
}

// Include reports whether a file of that name would have been read. It uses
// the library of Helm's Files.Glob, which takes a bad pattern for EveryFile.
func (r Reads) Include(name string) bool {
	return slices.Contains(r.Names, name) || slices.ContainsFunc(r.Globs, func(pattern string) bool {
		compiled, err := glob.Compile(pattern, '/')
		return err != nil || compiled.Match(name)
	})
}
