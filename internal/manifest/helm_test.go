package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestSplitAgreesWithHelm(t *testing.T) {
	pieces := []string{"a: b", "c: |", "  text", "# note", "---", "---", "\n", "\n", "\n", "\r\n", " ", "\t", "..."}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(16) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var want []string
		helms := releaseutil.SplitManifests(text.String())
		for i := range len(helms) {
			want = append(want, helms[fmt.Sprint("manifest-", i)])
		}
		if got := Split(text.String()); !slices.Equal(withoutMarkers(got), withoutMarkers(want)) {
			t.Fatalf("%q gives %q, and Helm %q", &text, got, want)
		}
	}
}

// withoutMarkers evens out the one difference: of two "---" in a row, Helm
// leaves the second at the head of a document, where YAML skips it.
func withoutMarkers(documents []string) (bare []string) {
	for _, document := range documents {
		if text := strings.Trim(document, "- \t\r\n"); text != "" {
			bare = append(bare, text)
		}
	}
	return bare
}

// BenchmarkSplit shows why splitting is not left to Helm. The text is shaped like a large chart's CRDs.
func BenchmarkSplit(b *testing.B) {
	text := strings.Repeat("---\n"+strings.Repeat(strings.Repeat(" ", 24)+"description: a line of a schema\n", 7000), 10)
	for name, split := range map[string]func(){"ours": func() { Split(text) }, "helm": func() { releaseutil.SplitManifests(text) }} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				split()
			}
		})
	}
}
