package remote

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
)

func cachedFiles(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(os.Getenv("HELM_LIFECYCLE_CACHE_DIR"), "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("nothing is cached: %v", err)
	}
	return files
}

func age(t *testing.T, by time.Duration, files ...string) {
	t.Helper()
	for _, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-by)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestExactVersionIsCached(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		wantChart(t, "", repository, "1.0.0", "1.0.0")
		clear(s.requests)
		wantChart(t, "", repository, "1.0.0", "1.0.0")
		if len(s.requests) != 0 {
			t.Errorf("a recent pin still asked for %v", s.requests)
		}

		age(t, 2*pinLifetime, cachedFiles(t)...)
		wantChart(t, "", repository, "1.0.0", "1.0.0")
		if strings.HasPrefix(repository, schemeOCI) && len(s.requests) != 1 {
			t.Errorf("an old pin asked for %v, want the manifest alone", s.requests)
		}

		age(t, 2*pinLifetime, cachedFiles(t)...)
		clear(s.files)
		wantChart(t, "", repository, "1.0.0", "1.0.0")
	})
}

func TestRangeSeesNewVersions(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *server, repository string) {
		wantChart(t, "", repository, "1.x", "1.0.0")
		s.publish(t, "1.0.0", "1.1.0")
		wantChart(t, "", repository, "1.x", "1.1.0")
	})
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, _ *server, repository string) {
		wantChart(t, "", repository, "1.0.0", "1.0.0")
		for _, file := range cachedFiles(t) {
			writeFile(t, "", file, "damaged")
		}
		wantChart(t, "", repository, "1.0.0", "1.0.0")
		t.Setenv("HELM_LIFECYCLE_CACHE_DIR", writeFile(t, t.TempDir(), "not-a-folder", ""))
		wantChart(t, "", repository, "1.0.0", "1.0.0")
	})
}

func TestDigestAloneDoesNotOpenTheCache(t *testing.T) {
	isolate(t)
	s, other := newServer(t), newServer(t)
	s.publish(t, "1.0.0")
	other.files["/index.yaml"] = s.files["/charts/index.yaml"]
	wantChart(t, "", s.URL+"/charts", "1.0.0", "1.0.0")
	wantError(t, chartError(t, "", other.URL, "1.0.0"), "404")
}

func TestConcurrentClients(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, _ *server, repository string) {
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() { wantChart(t, "", repository, "1.0.0", "1.0.0") })
		}
		group.Wait()
		if files := cachedFiles(t); len(files) != 2 {
			t.Errorf("cached %v, want one archive and one pin", files)
		}
	})
}

func TestTrimDropsTheLeastRecentlyUsed(t *testing.T) {
	const content = "0123456789"
	c := cache{dir: t.TempDir(), limit: 25}
	foreign := writeFile(t, c.dir, "not-ours", content)
	age(t, 3*time.Hour, foreign)
	has := func(name string) bool {
		_, ok := c.archive(cacheKey(name), digest.FromString(content))
		return ok
	}
	for name, old := range map[string]time.Duration{"used again": 2 * time.Hour, "idle": time.Hour} {
		c.put(cacheKey(name), []byte(content))
		age(t, old, filepath.Join(c.dir, cacheKey(name)))
	}
	has("used again")
	c.put(cacheKey("new"), []byte(content))
	for name, want := range map[string]bool{"used again": true, "idle": false, "new": true} {
		if has(name) != want {
			t.Errorf("%s: cached = %t", name, !want)
		}
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}
