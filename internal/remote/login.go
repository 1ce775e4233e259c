package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A login is an entry of Helm's repositories.yaml (repo.Entry in Helm 3.22).
type login struct {
	Name               string `yaml:"name"`
	URL                string `yaml:"url"`
	Username           string `yaml:"username"`
	Password           string `yaml:"password"`
	CertFile           string `yaml:"certFile"`
	KeyFile            string `yaml:"keyFile"`
	CAFile             string `yaml:"caFile"`
	SkipVerify         bool   `yaml:"insecure_skip_tls_verify"`
	PassCredentialsAll bool   `yaml:"pass_credentials_all"`
	// PlainHTTP is ours: Helm has only a flag for it.
	PlainHTTP bool `yaml:"plain_http"`
}

type logins []login

func loadLogins(file string) (logins, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("HELM_REPOSITORY_CONFIG: %w", err)
	}
	var config struct {
		Repositories logins `yaml:"repositories"`
	}
	if err := yaml.Unmarshal(data, &config); err != nil {
		// The parser's message can quote a password.
		return nil, fmt.Errorf("%s is not a valid repositories.yaml: quote its passwords, and check it with `helm repo list`", file)
	}
	// Relative paths start at the file, not in the checkout that we run in.
	for i := range config.Repositories {
		entry := &config.Repositories[i]
		for _, path := range []*string{&entry.CertFile, &entry.KeyFile, &entry.CAFile} {
			if *path != "" && !filepath.IsAbs(*path) {
				*path = filepath.Join(filepath.Dir(file), *path)
			}
		}
	}
	return config.Repositories, nil
}

// locate returns the URL that an address stands for, and the login to use
// there: the one named, or else the one with the longest URL that covers it.
func (all logins) locate(address, chart string) (*url.URL, login, error) {
	for _, prefix := range []string{"@", "alias:"} {
		if name, ok := strings.CutPrefix(address, prefix); ok {
			return all.named(name)
		}
	}
	target, err := parseAddress(address)
	if err != nil {
		return nil, login{}, err
	}
	var best login
	longest := -1
	for _, entry := range all {
		base, err := parseAddress(entry.URL)
		if err == nil && within(below(target, chart), base) && len(base.Path) > longest {
			best, longest = entry, len(base.Path)
		}
	}
	return target, best, nil
}

func (all logins) named(name string) (*url.URL, login, error) {
	for _, entry := range all {
		if entry.Name == name {
			target, err := parseAddress(entry.URL)
			return target, entry, err
		}
	}
	return nil, login{}, errors.New("no repository has that name: add it to the sidecar's repositories.yaml, or give its URL")
}

func (l login) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: l.SkipVerify} //nolint:gosec // The operator's choice, as in Helm.
	if l.CertFile != "" || l.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("certFile and keyFile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if l.CAFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(l.CAFile)
	if err != nil {
		return nil, fmt.Errorf("caFile: %w", err)
	}
	// The system's roots stay, for a private index that points at public storage.
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("caFile %s holds no PEM certificate", l.CAFile)
	}
	return config, nil
}
