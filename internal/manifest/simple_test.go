package manifest

import (
	"flag"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 30_000, "how many documents TestParseAgreesWithTheLibrary generates")

const everydayDocument = `apiVersion: v1
kind: Pod # note
metadata:
  name: "web"
  annotations:
    'a': 'it''s
      long'
spec:
  # note
  list:
  - a: "x\"\n"
    b:
      []
  -   - -1
      - [a, "*"]
  -
    text: |-
      a: "b
        	c

  url: https://a.invalid:80
    and more
`

// agreeWithLibrary holds Parse to what it would give if it had no shortcut.
func agreeWithLibrary(t *testing.T, text string) {
	t.Helper()
	got, err := Parse("a.yaml", text)
	want, wantErr := parseWhole("a.yaml", text)
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
		t.Fatalf("%q\ngives %+v, %v\nwant  %+v, %v", text, got, err, want, wantErr)
	}
}

// TestParseAgreesWithTheLibrary makes a few slips in a document, as a template would.
func TestParseAgreesWithTheLibrary(t *testing.T) {
	if !isSimple(everydayDocument) {
		t.Fatal("an everyday document is not simple")
	}
	slips := append(strings.Split("\n\n\n   \t\r:-#'\"\\|>[]{},&*!?%@`a\x00\u0085\u2028\ufeffé", ""),
		"", "", "", ": ", "- ", " #", "\n  ", "\n    ", "\n      ", "\n...", "\n---", "\nkind: A", "\nitems:\n- a", "\n  k: |\n", "\xff", strings.Repeat("k", 1020))
	simple := uint64(0)
	for seed := range *seeds {
		random, text := rand.New(rand.NewPCG(seed, 0)), everydayDocument
		at := random.IntN(len(text))
		for range 1 + random.IntN(4) {
			at = min(max(0, at+random.IntN(21)-10), len(text))
			text = text[:at] + slips[random.IntN(len(slips))] + text[min(at+random.IntN(3), len(text)):]
		}
		if isSimple(text) {
			simple++
			agreeWithLibrary(t, text)
		}
	}
	if simple < *seeds/10 {
		t.Errorf("only %d documents were simple", simple)
	}
}

func FuzzParseShortcut(f *testing.F) {
	f.Add(everydayDocument)
	f.Fuzz(agreeWithLibrary)
}

// Helm and Argo CD read a document through a map, in which the last of two equal keys wins.
func TestTheLastOfTwoKeysWins(t *testing.T) {
	for _, metadata := range []string{
		"metadata:\n  name: a\n  annotations: {helm.sh/hook: test}\n  annotations: {b: c}\n",
		"metadata: {namespace: x, annotations: {helm.sh/hook: test}}\nmetadata: {name: a, annotations: {b: c}}\n",
	} {
		o, err := Parse("a.yaml", "apiVersion: v1\nkind: Pod\n"+metadata)
		if err != nil || o.Namespace != "" || !reflect.DeepEqual(o.Annotations, map[string]string{"b": "c"}) {
			t.Errorf("%s gives %+v, %v", metadata, o, err)
		}
	}
}
