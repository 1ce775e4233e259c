package chart

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gobwas/glob"
	helmchart "helm.sh/helm/v3/pkg/chart"
)

// readers is what a chart's uses of .Files can reach. It errs towards "can":
// a needless revision costs a sync, and a missed one leaves stale content deployed.
// It feeds Digest, so its answers are frozen too.
type readers struct {
	// prefixes are the fixed beginnings of names made with printf.
	prefixes, names, globs []string
	// computed is set if some name is known only when the template runs. hints
	// are then the strings from which it may be made.
	computed bool
	hints    []string
	scanned  map[*helmchart.File]bool

	use, quoted *regexp.Regexp
}

// findReadable returns a test of whether a template may read a loose file.
func findReadable(c *helmchart.Chart, values map[string]any) func(name string) bool {
	r := &readers{
		use:     regexp.MustCompile(`^Files(?:\.(\w+)\s*(\(printf\s+)?(?:"([^"\\]*)"|` + "`([^`]*)`" + `)?)?`),
		quoted:  regexp.MustCompile(`"([^"\\\n]+)"`),
		scanned: map[*helmchart.File]bool{},
	}
	eachString("", values, func(_, text string) {
		r.scan(text)
		r.hints = append(r.hints, text)
	})
	// A file that is read may go through tpl, and read others.
	for more := true; more; {
		more = r.scanChart(c)
	}
	return r.reach
}

// scanChart scans the templates and readable files not yet seen, and reports whether there were any.
func (r *readers) scanChart(c *helmchart.Chart) (more bool) {
	for _, f := range slices.Concat(c.Templates, c.Files) {
		if !r.scanned[f] && !strings.HasPrefix(f.Name, "crds/") && (strings.HasPrefix(f.Name, "templates/") || r.reach(f.Name)) {
			r.scanned[f], more = true, true
			r.scan(string(f.Data))
		}
	}
	for _, subchart := range c.Dependencies() {
		more = r.scanChart(subchart) || more
	}
	return more
}

func (r *readers) scan(text string) {
	if !strings.Contains(text, "Files") || !strings.Contains(text, "{{") {
		return
	}
	uses := false
	for at := 0; ; at++ {
		next := strings.Index(text[at:], "Files")
		if next < 0 {
			break
		}
		if at += next; at > 0 && strings.ContainsRune(`."`, rune(text[at-1])) && !startsWithLetter(text[at+len("Files"):]) {
			uses = true
			r.note(r.use.FindStringSubmatch(text[at:]))
		}
	}
	if !uses {
		return
	}
	for _, match := range r.quoted.FindAllStringSubmatch(text, -1) {
		r.hints = append(r.hints, match[1])
	}
}

func startsWithLetter(text string) bool {
	return text != "" && unicode.IsLetter(rune(text[0]))
}

func (r *readers) note(use []string) {
	method, formatted, literal := use[1], use[2] != "", use[3]+use[4]
	switch {
	case method == "AsConfig" || method == "AsSecrets":
		r.prefixes = append(r.prefixes, "")
	case literal == "" || formatted && fixedPart(literal) == "":
		r.computed = true
	case formatted:
		r.prefixes = append(r.prefixes, fixedPart(literal))
	case method == "Glob":
		r.globs = append(r.globs, literal)
	default:
		r.names = append(r.names, literal)
	}
}

// fixedPart cuts a glob, a format or a template at its first variable part.
func fixedPart(pattern string) string {
	if i := strings.IndexAny(pattern, "*?[{%"); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

func (r *readers) reach(name string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if slices.Contains(r.names, name) || slices.ContainsFunc(r.prefixes, begins) || slices.ContainsFunc(r.globs, matches(name)) {
		return true
	}
	return r.computed && (!forPeople(name) || slices.ContainsFunc(r.hints, func(hint string) bool {
		fixed := fixedPart(hint)
		return hint == name || fixed != "" && begins(fixed) && (fixed != hint || strings.ContainsAny(fixed[len(fixed)-1:], "-_./"))
	}))
}

// matches uses the glob library of Helm's Files.Glob, which reads everything for a bad pattern.
func matches(name string) func(pattern string) bool {
	return func(pattern string) bool {
		compiled, err := glob.Compile(pattern, '/')
		return err != nil || compiled.Match(name)
	}
}

// forPeople reports whether a file is one that charts carry but hardly ever read.
func forPeople(name string) bool {
	top, _, nested := strings.Cut(strings.ToLower(name), "/")
	if nested {
		return top == "ci" || top == "docs" || top == "tests"
	}
	extension := path.Ext(top)
	return top[0] == '.' || extension == ".md" || strings.HasPrefix(top, "readme") || strings.HasPrefix(top, "license") ||
		strings.Contains(top, "values") && (extension == ".yaml" || extension == ".yml")
}
