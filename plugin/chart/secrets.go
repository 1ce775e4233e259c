package chart

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"argocd-helm-lifecycle/internal/manifest"
)

const (
	// minSecretLength keeps words such as "true" readable in messages.
	minSecretLength = 5
	maxMessageBytes = 2000
)

// secrets keeps secret values out of errors, which Argo CD shows to anyone who
// may see the Application. Helm quotes values in schema and tpl errors, and a
// template can pass anything to fail.
type secrets struct {
	values   map[string]any
	lookedUp []string
}

func newSecrets(values map[string]any) *secrets { return &secrets{values: values} }

// watch returns lookup, with the values of each Secret that it finds noted. A nil lookup finds nothing.
func (s *secrets) watch(lookup Lookup) Lookup {
	return func(q Query) ([]manifest.Fields, error) {
		if lookup == nil {
			return nil, nil
		}
		found, err := lookup(q)
		if q.Kind == "Secret" {
			for _, secret := range found {
				s.addSecret(secret)
			}
		}
		return found, err
	}
}

func (s *secrets) addSecret(secret manifest.Fields) {
	eachString("", secret["data"], func(_, encoded string) {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		s.lookedUp = append(s.lookedUp, string(decoded))
	})
}

// hide also shortens the message, which can hold a whole template.
func (s *secrets) hide(err error) error {
	sensitive := regexp.MustCompile(`(?i)pass|secret|token|credential|key\.?$|auth|dsn|connection`)
	harmless := regexp.MustCompile(`(?i)(name|existing\w*|ref|type|path|enabled)$`)
	texts := slices.Clone(s.lookedUp)
	eachString("", s.values, func(path, text string) {
		if sensitive.MatchString(path) && !harmless.MatchString(path) {
			texts = append(texts, text)
		}
	})
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, text := range texts {
		if len(text) >= minSecretLength {
			quoted := strconv.Quote(text)
			pairs = append(pairs, text, "[hidden]", quoted[1:len(quoted)-1], "[hidden]", base64.StdEncoding.EncodeToString([]byte(text)), "[hidden]")
		}
	}
	// tpl quotes the text that it was given, and the schema library the value that it rejects.
	message := regexp.MustCompile(`(execution for|cannot parse template) "(?:[^"\\]|\\.)*"`).ReplaceAllString(err.Error(), "$1 a value")
	message = regexp.MustCompile(`': '(?:[^'\\]|\\.)*' (does not match|is not valid)`).ReplaceAllString(message, "': the value $1")
	message = strings.NewReplacer(pairs...).Replace(message)
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes/2]+" … "+message[len(message)-maxMessageBytes/2:], "")
	}
	return errors.New(message)
}
