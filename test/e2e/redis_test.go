//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
)

// redisFixture is an Application and a second watch, which works on a Redis that Argo CD does not use.
type redisFixture struct {
	*application
	prefix string
}

func newRedisFixture(t *testing.T) *redisFixture {
	t.Helper()
	f := &redisFixture{application: releaseOf(t, "named").application(nil)}
	f.save()
	return f
}

func (f *redisFixture) serve(name string, spec command, ready func() error) *process {
	f.t.Helper()
	p, err := shared.serve(f.name+"."+name, spec, ready)
	must(f.t, err)
	f.t.Cleanup(p.kill)
	return p
}

func (f *redisFixture) startWatch(env []string, args ...string) *process {
	f.t.Helper()
	listen := newPort()
	spec := shared.watchCommand(listen, args...)
	spec.env = append(spec.env, env...)
	return f.serve("watch", spec, watchMetric(listen, "redis_up", 1))
}

// cacheKey has the form of manifestCacheKey in Argo CD 3.4.
func cacheKey(app, namespace string) string {
	return fmt.Sprintf("mfst|annotation:app.kubernetes.io/instance|%s|0123abcd|%s|42|1.8.3.gz", app, namespace)
}

// wantEviction changes the Application, and checks that its key goes while others stay.
func (f *redisFixture) wantEviction(options *redis.Options, bystanders ...string) {
	f.t.Helper()
	ctx, client := f.t.Context(), redis.NewClient(options)
	defer client.Close()
	own := f.prefix + cacheKey(f.name, f.namespace)
	bystanders = append(bystanders, f.prefix+cacheKey("native", f.name))
	for _, key := range append(bystanders, own) {
		must(f.t, client.Set(ctx, key, "manifests", 0).Err())
	}

	f.spec.Source = f.pluginSource(parameters{"rerun": rand.Text()})
	f.save()

	eventually(f.t, func() error {
		if err := client.Get(ctx, own).Err(); !errors.Is(err, redis.Nil) {
			return errors.Join(fmt.Errorf("%s is still cached", own), err)
		}
		return nil
	})
	wantEqual(f.t, "the number of other keys left", client.Exists(ctx, bystanders...).Val(), int64(len(bystanders)))
}

func TestWatchWithPasswordAndKeyPrefix(t *testing.T) {
	t.Parallel()
	f, listen, password := newRedisFixture(t), newPort(), rand.Text()
	f.prefix = "tenant[1]:"
	f.serve("redis", shared.redisServer("--port", listen.String(), "--requirepass", password), listen.accepts)
	watch := f.startWatch([]string{
		"REDIS_SERVER=" + listen.address(), "REDIS_PASSWORD=" + password, "REDISDB=3", "ARGOCD_REDIS_KEY_PREFIX=" + f.prefix,
	})

	f.wantEviction(&redis.Options{Addr: listen.address(), Password: password, DB: 3}, cacheKey(f.name, f.namespace))
	wantNoSecret(t, "watch's log", watch.output(), password)
}

func TestWatchWithMutualTLS(t *testing.T) {
	t.Parallel()
	f, listen := newRedisFixture(t), newPort()
	certificate, key := shared.certificateFile(), shared.keyFile()
	f.serve("redis", shared.redisServer("--port", "0", "--tls-port", listen.String(),
		"--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate), listen.accepts)
	f.startWatch(nil, "--redis", listen.address(), "--redis-use-tls", "--redis-ca-certificate", certificate,
		"--redis-client-certificate", certificate, "--redis-client-key", key)

	config := &tls.Config{RootCAs: shared.roots, Certificates: []tls.Certificate{shared.certificate}}
	f.wantEviction(&redis.Options{Addr: listen.address(), TLSConfig: config})
}

func TestWatchFollowsSentinelFailover(t *testing.T) {
	t.Parallel()
	f, first, second, sentinel := newRedisFixture(t), newPort(), newPort(), newPort()
	primary := f.serve("primary", shared.redisServer("--port", first.String(), "--repl-diskless-sync-delay", "0"), first.accepts)
	f.serve("replica", shared.redisServer("--port", second.String(), "--replicaof", loopback, first.String()), second.accepts)
	config := shared.path("tmp", f.name+".conf")
	must(t, writeFile(config, fmt.Sprintf("port %s\nsentinel monitor argocd %s %s 1\n", sentinel, loopback, first)))
	f.serve("sentinel", shared.redisServer(config, "--sentinel"), sentinel.accepts)
	f.startWatch([]string{"REDIS_SERVER=" + newPort().address()}, "--sentinel", sentinel.address(), "--sentinelmaster", "argocd")
	f.wantEviction(&redis.Options{Addr: first.address()})

	client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.address()})
	defer client.Close()
	eventually(t, func() error { return client.Failover(t.Context(), "argocd").Err() })
	eventually(t, func() error {
		if address := client.GetMasterAddrByName(t.Context(), "argocd").Val(); len(address) < 2 || address[1] != second.String() {
			return fmt.Errorf("the primary is still %s", address)
		}
		return nil
	})
	primary.kill()

	f.wantEviction(&redis.Options{Addr: second.address()})
}
