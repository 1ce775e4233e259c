package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// AttemptPrefix starts the name of an attempt's ConfigMap.
const AttemptPrefix = "helm-lifecycle-sync."

// Course says which of a revision's hooks a sync runs.
type Course string

// The courses.
const (
	// FullInstall runs all install hooks.
	FullInstall Course = "install"
	// ResumedInstall follows an install that failed after it had applied resources.
	ResumedInstall Course = "resume"
	// FirstRollback runs the rollback hooks.
	FirstRollback Course = "rollback"
	// FirstUpgrade runs the upgrade hooks of a revision that has not yet synced to success.
	FirstUpgrade Course = "upgrade"
	// Repeat runs the upgrade hooks of the revision that is deployed already.
	Repeat Course = "repeat"
)

// courses is in the order in which one revision can meet them.
var courses = []Course{FullInstall, ResumedInstall, FirstRollback, FirstUpgrade, Repeat}

// Event returns the Helm event whose hooks the course runs.
func (c Course) Event() Operation {
	switch c {
	case FullInstall, ResumedInstall:
		return Install
	case FirstRollback:
		return Rollback
	}
	return Upgrade
}

// Attempt is one try at syncing a revision with its hooks. A hook named for it
// runs ahead of the chart's, so that the status shows what a running sync began
// with, and what a failed one tried.
type Attempt struct {
	Record Record
	// Course is empty in a name of format 1.
	Course Course
	// Count is that of the latch that an install went through.
	Count int
}

// Name returns AttemptPrefix+RELEASE.RECORD.COURSE-COUNT.
func (a Attempt) Name(release string) string {
	name := a.Record.Name(AttemptPrefix, release)
	if a.Course == "" {
		return name
	}
	return fmt.Sprintf("%s.%s-%d", name, a.Course, a.Count)
}

// ParseAttempt reverses Name.
func ParseAttempt(release, name string) (Attempt, bool) {
	text, ours := strings.CutPrefix(name, AttemptPrefix+release+".")
	if !ours {
		return Attempt{}, false
	}
	const recordParts = 3
	parts := strings.Split(text, ".")
	a := Attempt{Record: parseRecord(strings.Join(parts[:min(len(parts), recordParts)], "."))}
	if len(parts) > recordParts {
		course, count, _ := strings.Cut(parts[recordParts], "-")
		a.Course = Course(course)
		a.Count, _ = strconv.Atoi(count)
	}
	knownCourse := a.Course == "" || slices.Contains(courses, a.Course)
	if a.Record.IsZero() || !knownCourse || a.Name(release) != name {
		return Attempt{}, false
	}
	return a, true
}

// Compare orders the attempts of one ledger as they happen.
func (a Attempt) Compare(b Attempt) int {
	return cmp.Or(
		cmp.Compare(a.Record.Number, b.Record.Number),
		cmp.Compare(slices.Index(courses, a.Course), slices.Index(courses, b.Course)),
		cmp.Compare(a.Count, b.Count),
	)
}
