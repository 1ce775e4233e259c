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

// FileSet says quickly whether a file is among some reads. Its zero value is empty.
type FileSet struct {
	names map[string]bool
	globs map[string]glob.Glob
}

// Add uses the library of Helm's Files.Glob, which takes a bad pattern for EveryFile.
func (s *FileSet) Add(reads Reads) {
	if s.names == nil {
		s.names, s.globs = map[string]bool{}, map[string]glob.Glob{}
	}
	for _, name := range reads.Names {
		s.names[name] = true
	}
	for _, pattern := range reads.Globs {
		compiled, err := glob.Compile(pattern, '/')
		if err != nil {
			compiled = glob.MustCompile(EveryFile)
		}
		s.globs[pattern] = compiled
	}
}

// Has reports whether a file of that name would have been read.
func (s *FileSet) Has(name string) bool {
	if s.names[name] {
		return true
	}
	for _, compiled := range s.globs {
		if compiled.Match(name) {
			return true
		}
	}
	return false
}

// HasGlob reports whether that very pattern was added.
func (s *FileSet) HasGlob(pattern string) bool { return s.globs[pattern] != nil }
