package protocol

import (
	"fmt"
	"strings"
)

// Refusal is a reason for which generate gives no manifests. It is an error, and
// its text begins the message that Argo CD shows, by which watch and list know it.
type Refusal struct {
	// Reason is the value of a metric's label.
	Reason string
	Text   string
	// Passing is set if the refusal ends with no person's help.
	Passing bool
}

// AwaitingComparison is the text of ErrUncompared.
const AwaitingComparison = "waiting for Argo CD to look at the destination"

// The refusals.
var (
	ErrInstalling = &Refusal{"installing", "the install is still running; this change is rendered, as an upgrade, once it has finished", true}
	ErrUncompared = &Refusal{"uncompared", AwaitingComparison, true}
	ErrGone       = &Refusal{"gone", "this sync began as an upgrade, but nothing is left of the release: sync again, which installs it", true}
	ErrForeign    = &Refusal{"foreign", "the release was running before the plugin held it", false}
	ErrUnseen     = &Refusal{"unseen-object", "the chart looks up an object that exists but is not in the store", false}
	ErrNotStored  = &Refusal{"not-stored", "was deployed but is not in the store", false}
	ErrOwned      = &Refusal{"other-application", "another Application has this release", false}
	ErrHydrator   = &Refusal{"hydrator", "the source hydrator would commit generated Secrets to Git", false}
)

// Refusals lists them all.
var Refusals = []*Refusal{ErrInstalling, ErrUncompared, ErrGone, ErrForeign, ErrUnseen, ErrNotStored, ErrOwned, ErrHydrator}

func (r *Refusal) Error() string { return r.Text }

// With returns the refusal with its particulars, which must name the way out.
func (r *Refusal) With(format string, args ...any) error {
	return fmt.Errorf("%w: %w", r, fmt.Errorf(format, args...))
}

// RefusalIn returns the refusal that a message of Argo CD's quotes, or nil.
func RefusalIn(message string) *Refusal {
	for _, r := range Refusals {
		if strings.Contains(message, r.Text) {
			return r
		}
	}
	return nil
}

// From returns a message that quotes the refusal, without what Argo CD has put before the plugin's words.
func (r *Refusal) From(message string) string {
	before, after, _ := strings.Cut(message, r.Text)
	return strings.TrimSpace(before[strings.LastIndex(before, ":")+1:] + r.Text + after)
}
