package watch

import "argocd-helm-lifecycle/internal/argocache"

// Cache is Argo CD's manifest cache.
type Cache = argocache.Cache

// RedisConfig says how to reach the cache. It has the repo-server's settings.
type RedisConfig = argocache.Config

const unknownServer = argocache.UnknownServer

// RedisFromEnv reads the repo-server's variables.
func RedisFromEnv(getenv func(string) string) (RedisConfig, error) {
	return argocache.FromEnv(getenv)
}
