//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is there to end a hang, not to measure speed.
const patience = 2 * time.Minute

// final is a failure that more waiting cannot cure.
type final struct{ error }

// poll repeats check until it passes, and otherwise returns its last error.
func poll(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, 300*time.Millisecond) {
		err := check()
		if err == nil || errors.As(err, new(final)) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	must(t, poll(check))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("succeeded, want a failure that says %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

// wantNoSecret looks for a secret both as it is and in base64.
func wantNoSecret(t testing.TB, what, text, secret string) {
	t.Helper()
	if strings.Contains(text, secret) || strings.Contains(text, encode(secret)) {
		t.Fatalf("%s shows the secret", what)
	}
}
