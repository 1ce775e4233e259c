package remote

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/repo"
)

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// generateIndex has Helm write an index, as YAML or as JSON.
func generateIndex(t testing.TB, random *rand.Rand, names []string, versions int) []byte {
	t.Helper()
	index := repo.NewIndexFile()
	for _, name := range names {
		for _, n := range random.Perm(versions + 9)[:1+random.IntN(versions)] {
			version := fmt.Sprintf("%s%d.%d.0%s", oneOf(random, "", "", "v"), n/3, n%3, oneOf(random, "", "", "-rc.1", "+b1"))
			index.Entries[name] = append(index.Entries[name], &repo.ChartVersion{
				Metadata: &chart.Metadata{Name: name, Version: version, Description: oneOf(random, "A shop", "two\n\n  shop:\nlines", "# hash")},
				URLs:     []string{oneOf(random, "", "files/", "/", "../", "a%2Fb/") + name + "-" + version + ".tgz"},
				Digest:   oneOf(random, "", "stale"),
			})
		}
	}
	write, file := index.WriteFile, filepath.Join(t.TempDir(), "index.yaml")
	if random.IntN(4) == 0 {
		write = index.WriteJSONFile
	}
	err := write(file, 0o600)
	data, readErr := os.ReadFile(file)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return data
}

// TestRepositoriesAgreeWithHelm has Helm's client and ours fetch from generated
// repositories, in which each archive holds the address that it was asked by.
func TestRepositoriesAgreeWithHelm(t *testing.T) {
	t.Setenv("HELM_CACHE_HOME", t.TempDir())
	getters := getter.Providers{{Schemes: []string{schemeHTTP}, New: getter.NewHTTPGetter}}
	found := 0
	for seed := range uint64(100) {
		isolate(t)
		random := rand.New(rand.NewPCG(seed, 0))
		index := generateIndex(t, random, []string{"cart", "shop", "shop-2"}, 8)
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if filepath.Base(r.URL.Path) == "index.yaml" {
				_, _ = w.Write(index)
			} else {
				fmt.Fprint(w, r.RequestURI)
			}
		}))
		address := s.URL + oneOf(random, "", "/", "/a/charts", "/a/charts/", "/group%2Fproject/helm", "/charts?token=t")
		version := oneOf(random, "", "1.x", "^2", "1.0.0", "v1.1.0", "2.1", ">=0.0.0-0", "<3")

		want := &bytes.Buffer{}
		url, helmErr := repo.FindChartInRepoURL(address, "shop", version, "", "", "", getters)
		if helmErr == nil {
			helmGetter, _ := getter.NewHTTPGetter()
			want, helmErr = helmGetter.Get(url)
			found++
		}
		got, err := FromEnv("").Chart(t.Context(), address, "shop", version)
		if (err == nil) != (helmErr == nil) || string(got) != want.String() {
			t.Errorf("seed %d, %q from %s: got %s, %v; Helm got %s, %v", seed, version, address, got, err, want, helmErr)
		}
		s.Close()
	}
	if found < 50 {
		t.Errorf("only %d of the generated requests name a chart", found)
	}
}

// BenchmarkIndex shows why an index is not left to Helm.
func BenchmarkIndex(b *testing.B) {
	names := make([]string, 200)
	for i := range names {
		names[i] = fmt.Sprint("chart-", i)
	}
	index, file := generateIndex(b, rand.New(rand.NewPCG(1, 0)), names, 300), filepath.Join(b.TempDir(), "index.yaml")
	if err := os.WriteFile(file, index, 0o600); err != nil {
		b.Fatal(err)
	}
	for name, parse := range map[string]func() (any, error){
		"ours": func() (any, error) { return findInIndex(index, names[100], ">=0.0.0-0") },
		"helm": func() (any, error) { return repo.LoadIndexFile(file) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(index)))
			for b.Loop() {
				if _, err := parse(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
