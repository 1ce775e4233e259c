package watch

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// RedisConfig has the repo-server's settings (AddCacheFlagsToCmd, Argo CD 3.4).
type RedisConfig struct {
	Address, Master, KeyPrefix string
	Sentinels                  []string
	DB                         int

	TLS, SkipVerify                  bool
	CAFile, CertificateFile, KeyFile string

	username, password, sentinelUsername, sentinelPassword string
}

// RedisFromEnv reads the repo-server's variables.
func RedisFromEnv(getenv func(string) string) (RedisConfig, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	c := RedisConfig{
		Address: cmp.Or(get("REDIS_SERVER"), "argocd-redis:6379"), Master: cmp.Or(get("REDIS_SENTINEL_MASTER"), "master"),
		Sentinels: strings.Fields(strings.ReplaceAll(get("REDIS_SENTINEL_HOSTS"), ",", " ")), KeyPrefix: getenv("ARGOCD_REDIS_KEY_PREFIX"),
	}
	var err error
	if c.DB, err = strconv.Atoi(cmp.Or(get("REDISDB"), "0")); err != nil {
		return c, fmt.Errorf("REDISDB: %q is not a database number", get("REDISDB"))
	}
	folder := get("REDIS_CREDS_DIR_PATH")
	for _, login := range []struct {
		value          *string
		variable, file string
	}{
		{&c.username, "REDIS_USERNAME", "auth_username"}, {&c.password, "REDIS_PASSWORD", "auth"},
		{&c.sentinelUsername, "REDIS_SENTINEL_USERNAME", "sentinel_username"}, {&c.sentinelPassword, "REDIS_SENTINEL_PASSWORD", "sentinel_auth"},
	} {
		if *login.value = getenv(login.variable); folder == "" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, login.file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, fmt.Errorf("REDIS_CREDS_DIR_PATH: %w", err)
		}
		*login.value = strings.TrimSpace(string(text))
	}
	return c, nil
}

// Open returns the cache. It connects on first use.
func (c RedisConfig) Open() (*Cache, error) {
	secure, err := c.tls()
	if err != nil {
		return nil, err
	}
	logging.Disable() // the watcher logs each failure once
	options := redis.UniversalOptions{
		Addrs: []string{c.Address}, DB: c.DB, Username: c.username, Password: c.password, TLSConfig: secure,
		Protocol: 2, DisableIdentity: true, ContextTimeoutEnabled: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if len(c.Sentinels) == 0 {
		return &Cache{client: redis.NewClient(options.Simple()), prefix: c.KeyPrefix}, nil
	}
	options.Addrs, options.MasterName = c.Sentinels, c.Master
	options.SentinelUsername, options.SentinelPassword = c.sentinelUsername, c.sentinelPassword
	return &Cache{client: redis.NewFailoverClient(options.Failover()), prefix: c.KeyPrefix}, nil
}

func (c RedisConfig) tls() (*tls.Config, error) {
	if !c.TLS {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: c.SkipVerify} //nolint:gosec // the operator's choice, as for the repo-server
	if c.CertificateFile != "" || c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertificateFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--redis-client-certificate and --redis-client-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if c.CAFile != "" {
		text, err := os.ReadFile(c.CAFile)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(text) {
			err = fmt.Errorf("%s holds no PEM certificate", c.CAFile)
		}
		if err != nil {
			return nil, fmt.Errorf("--redis-ca-certificate: %w", err)
		}
	}
	return config, nil
}
