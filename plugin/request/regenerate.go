package request

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// Regeneration is one entry of the parameter regenerate.
type Regeneration struct {
	// Kind is in lower case, so that secret/db and Secret/db are one entry.
	Kind, Name string
	// Token is any text. A new one asks for new values.
	Token string
}

// Names reports whether the entry is for that object.
func (r Regeneration) Names(kind, name string) bool {
	return strings.EqualFold(r.Kind, kind) && r.Name == name
}

// Regenerations returns the entries of regenerate, by kind and name.
func (p *Parameters) Regenerations() []Regeneration {
	return slices.SortedFunc(slices.Values(p.Regenerate), func(a, b Regeneration) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
}

// addRegeneration takes a key and a value of the parameter's map.
func addRegeneration(entries *[]Regeneration, object, token string) error {
	kind, name, _ := strings.Cut(strings.TrimSpace(object), "/")
	entry := Regeneration{Kind: strings.ToLower(kind), Name: name, Token: strings.TrimSpace(token)}
	isKind := regexp.MustCompile(`^[a-z][a-z0-9]*$`).MatchString(entry.Kind)
	isName := name != "" && len(content.IsPathSegmentName(name)) == 0 && !strings.ContainsAny(name, " \t\n*")
	switch {
	case !isKind || !isName:
		return fmt.Errorf("%q is not KIND/NAME: name one object, such as Secret/shop-db, with no namespace or API group", object)
	case entry.Token == "":
		return fmt.Errorf("%s has no text: give it one that it has not had before, such as today's date", object)
	case slices.ContainsFunc(*entries, func(other Regeneration) bool { return other.Names(kind, name) }):
		return fmt.Errorf("%s is given twice: keep one", object)
	}
	*entries = append(*entries, entry)
	return nil
}
