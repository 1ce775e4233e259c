package protocol

import (
	"os"
	"strings"
	"testing"
)

func TestEachRefusalIsInTheManualAndKnownByItsText(t *testing.T) {
	page, err := os.ReadFile("../../docs/debugging.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, refusal := range Refusals {
		if !strings.Contains(string(page), refusal.Text) {
			t.Errorf("docs/debugging.md lacks %q", refusal.Text)
		}
		own := refusal.With("do %s", "this").Error()
		shown := "rpc error: code = Unknown desc = `generate` failed exit status 1: Error: " + own
		if RefusalIn(shown) != refusal || refusal.From(shown) != own {
			t.Errorf("%q is not found in what Argo CD shows", own)
		}
	}
}
