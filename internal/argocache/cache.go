// Package argocache finds and deletes the manifests that Argo CD has cached in Redis.
// It reads keys and never values. It imports nothing of this project.
package argocache

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// scanCount is how many keys Redis looks at in one step. Argo CD's own requests wait meanwhile.
const scanCount = 2000

// UnknownServer is the ID of a Redis that does not let us run INFO.
const UnknownServer = "unknown"

// Cache is Argo CD's manifest cache. Its keys are those of manifestCacheKey, from Argo CD 2.12 on:
//
//	PREFIXmfst|TRACKING|APPLICATION|REVISION|NAMESPACE|…
type Cache struct {
	client *redis.Client
	prefix string
}

// Evict deletes the keys of the given Applications, and returns how many each had. It sorts apps.
func (c *Cache) Evict(ctx context.Context, apps []string) (map[string]int, error) {
	// The pattern only saves traffic. It also matches a namespace of that name, so each key is checked.
	pattern := "*"
	if len(apps) == 1 {
		pattern = "*|" + literal(apps[0]) + "|*"
	}
	counts := map[string]int{}
	var keys []string
	slices.Sort(apps)
	err := c.scan(ctx, pattern, func(app, key string) {
		if _, found := slices.BinarySearch(apps, app); found {
			counts[app]++
			keys = append(keys, key)
		}
	})
	if err == nil && len(keys) > 0 {
		err = c.client.Del(ctx, keys...).Err()
	}
	return counts, err
}

// Count returns how many keys each Application has.
func (c *Cache) Count(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, c.scan(ctx, "*", func(app, _ string) { counts[app]++ })
}

// Unused reports whether Redis lacks even the keys that Argo CD's controller writes by itself:
// for each cluster every few seconds (clusterInfoUpdater), and for each Application that it compares.
func (c *Cache) Unused(ctx context.Context) (bool, error) {
	for _, start := range []string{"cluster|info|", "app|"} {
		keys := c.client.Scan(ctx, 0, literal(c.prefix+start)+"*", scanCount).Iterator()
		found := keys.Next(ctx)
		if found || keys.Err() != nil {
			return false, keys.Err()
		}
	}
	return true, nil
}

func (c *Cache) scan(ctx context.Context, pattern string, visit func(app, key string)) error {
	start := c.prefix + "mfst|"
	keys := c.client.Scan(ctx, 0, literal(start)+pattern, scanCount).Iterator()
	for key := range keys.Vals(ctx) {
		if fields := strings.SplitN(strings.TrimPrefix(key, start), "|", 3); len(fields) == 3 {
			visit(fields[1], key)
		}
	}
	return keys.Err()
}

// literal keeps text from being read as a pattern.
func literal(text string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`).Replace(text)
}

// ServerID changes when another Redis process answers. It may be UnknownServer.
func (c *Cache) ServerID(ctx context.Context) (string, error) {
	if err := c.client.Ping(ctx).Err(); err != nil {
		return "", err
	}
	if id := c.client.InfoMap(ctx, "server").Item("Server", "run_id"); id != "" {
		return id, nil
	}
	return UnknownServer, nil
}
