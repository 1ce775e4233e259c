package chart

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"

	"argocd-helm-lifecycle/internal/filelog"
	"argocd-helm-lifecycle/plugin/request"
)

// release plays the part of generate: it keeps a log and the digests that it has rendered.
type release struct {
	t      *testing.T
	engine request.HelmVersion
	files  repository
	log    filelog.Log
	past   filelog.Past
}

func newRelease(t *testing.T, engine request.HelmVersion, use string) *release {
	return &release{t: t, engine: engine, files: fixture(t, repository{
		"chart/values.yaml":        "env: prod",
		"chart/prod-values.yaml":   "one",
		"chart/stage-values.yaml":  "one",
		"chart/templates/all.yaml": `{{ $name := printf "%s-values.yaml" .Values.env }}{{ $_ := list ` + use + ` }}`,
	})}
}

func (r *release) load(changes repository) *Chart {
	maps.Copy(r.files, changes)
	c, err := r.files.load(r.t, func(q *request.Request) { q.HelmVersion = r.engine })
	must(r.t, err)
	return c
}

// commit returns the digest after a change to the repository.
func (r *release) commit(changes repository) string {
	c := r.load(changes)
	digest, log := r.log.Identify(c, r.past)
	if !slices.Contains(r.past.Digests, digest) {
		result, err := c.Run(Release{Revision: 1})
		must(r.t, err)
		if !result.Files.IsZero() {
			log, err = log.Note(c, digest, result.Files)
			must(r.t, err)
		}
		r.past.Digests = append(r.past.Digests, digest)
	}
	stored, err := json.Marshal(log)
	must(r.t, err)
	r.log = nil
	must(r.t, json.Unmarshal(stored, &r.log))
	return digest
}

func TestEveryFileThatWasReadCounts(t *testing.T) {
	for use, readsAll := range map[string]bool{
		`(.Files.Get $name)`:                                      false,
		`($name | $.Files.GetBytes)`:                              false,
		`(.Files.Lines $name)`:                                    false,
		`(.Files.Glob $name).AsConfig`:                            false,
		`((deepCopy .).Files.Get $name)`:                          false,
		`((dict "Files" .Files).Files.Get $name)`:                 false,
		`1 }}{{ $f := .Files }}{{ $_ := $f.Get $name`:             false,
		`(tpl (printf "{{.%s.Get %q}}" (title "files") $name) .)`: false,
		`(index .Files $name)`:                                    true,
		`1 }}{{ $f := .Files }}{{ range $f }}{{ end`:              true,
		`(toYaml .)`: true,
	} {
		for _, engine := range []request.HelmVersion{request.Helm3, request.Helm4} {
			r := newRelease(t, engine, use)
			first := r.commit(nil)
			if first != r.load(nil).Digest() {
				t.Errorf("%s: the first revision does not go by the input digest", use)
			}
			second := r.commit(repository{"chart/prod-values.yaml": "two"})
			if second == first || r.commit(nil) != second {
				t.Errorf("%s: an edit to the file that is read must make one revision", use)
			}
			if r.commit(repository{"chart/prod-values.yaml": "one"}) != first {
				t.Errorf("%s: a revert does not return to the first digest", use)
			}
			if moved := r.commit(repository{"chart/stage-values.yaml": "two", "chart/README.md": "two"}) != first; moved != readsAll {
				t.Errorf("%s: after an edit to other files, moved is %t", use, moved)
			}
		}
	}
}

func TestFilesThatAppearLaterAndInSubchartsCount(t *testing.T) {
	r := newRelease(t, request.Helm3, "1")
	first := r.commit(repository{"chart/charts/sub/templates/a.yaml": `{{ .Files.Get (printf "%d.md" 2) }}{{ range .Files.Glob (print "docs" "/*") }}{{ end }}`})
	second := r.commit(repository{"chart/charts/sub/2.md": ""})
	third := r.commit(repository{"chart/charts/sub/docs/new": ""})
	if first == second || second == third || third == first {
		t.Errorf("the digests are %s, %s and %s", first, second, third)
	}
}

func TestAReleaseFromBeforeTheLog(t *testing.T) {
	edit, unread := repository{"chart/prod-values.yaml": "two"}, repository{"chart/README.md": "two"}
	deployed := func(use string, edited bool) (*release, string) {
		r := newRelease(t, request.Helm3, use)
		r.past = filelog.Past{Digests: []string{r.load(nil).Digest()}, Edited: edited}
		return r, r.past.Digests[0]
	}
	r, digest := deployed(`(.Files.Get $name)`, false)
	if r.commit(nil) != digest || r.commit(unread) != digest {
		t.Error("the release moved, though nothing that it reads has changed")
	}
	if r.commit(edit) == digest {
		t.Error("a later edit made no revision")
	}
	r, digest = deployed(`(.Files.Get $name)`, true)
	if r.commit(edit) == digest {
		t.Error("an edit in the first commit that the log sees made no revision")
	}
	r, digest = deployed(`(.Files.Get (print "files/" "app.conf"))`, true)
	if r.commit(unread) != digest {
		t.Error("a release moved whose reads the input digest covers")
	}
}

func TestTwoCommitsCannotShareADigest(t *testing.T) {
	r := newRelease(t, request.Helm3, `(.Files.Get $name)`)
	slow := r.load(nil)
	digest, _ := r.log.Identify(slow, r.past)
	r.commit(repository{"chart/prod-values.yaml": "two"})
	result, err := slow.Run(Release{Revision: 1})
	must(t, err)
	if _, err := r.log.Note(slow, digest, result.Files); !errors.Is(err, filelog.ErrRaced) {
		t.Errorf("got %v", err)
	}
}

// TestTheStoredLogIsFrozen fails for any change that would release again what a stored log stands for.
func TestTheStoredLogIsFrozen(t *testing.T) {
	r := newRelease(t, request.Helm4, `(.Files.Get $name)`)
	r.commit(nil)
	r.commit(repository{"chart/prod-values.yaml": "two"})
	const want = `[{"base":"5ebf2db364bbe754","digest":"5ebf2db364bbe754","reads":{"names":["prod-values.yaml"]},"sum":"1eaf275afb44d836"},` +
		`{"base":"5ebf2db364bbe754","digest":"29be620b0437c7fb","reads":{"names":["prod-values.yaml"]},"sum":"ec1d19e24e6c7ed0"}]`
	if got, _ := json.Marshal(r.log); string(got) != want {
		t.Errorf("got %s", got)
	}
}
