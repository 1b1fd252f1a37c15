package draft

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// commonText matches a password such as "ubuntu" or "1234", which other texts hold by chance.
var commonText = regexp.MustCompile(`^([a-z]{0,11}|.{0,5})$`)

// Remember notes the passwords in the value of a name, so that they are concealed wherever a template puts them.
func (s *Spec) Remember(name string, value Expr) {
	switch value := value.(type) {
	case Text:
		isNamedSecret := plaintext.IsSecret(schema.Path{name}, "unknown1") && plaintext.IsSecret(schema.Path{name}, schema.Escape(string(value)))
		if isNamedSecret && !commonText.MatchString(string(value)) {
			s.remembered[string(value)] = cmp.Or(s.remembered[string(value)], name)
		}
	case *Struct:
		for _, entry := range value.Entries {
			s.Remember(entry.Key, entry.Value)
		}
	case *List:
		for _, entry := range value.Entries {
			s.Remember(name, entry.Value)
		}
	}
}

// HoldsRemembered reports whether a text has one of those passwords in it.
func (s *Spec) HoldsRemembered(text string) bool { return s.longestRemembered(text) != "" }

func (s *Spec) longestRemembered(text string) (longest string) {
	for password := range s.remembered {
		isBetter := cmp.Or(cmp.Compare(len(password), len(longest)), cmp.Compare(password, longest)) > 0
		if isBetter && strings.Contains(text, password) {
			longest = password
		}
	}
	return longest
}

func (c concealer) withoutRemembered(value Expr, at input.Place) Expr {
	parts, isJoined := value.(Concat)
	var concealed []Expr
	for _, part := range parts {
		concealed = append(concealed, c.withoutRemembered(part, at))
	}
	if isJoined {
		return Join(concealed...)
	}
	text, _ := value.(Text)
	password := c.longestRemembered(string(text))
	if password == "" {
		return value
	}
	for i, part := range strings.Split(string(text), password) {
		if i > 0 {
			concealed = append(concealed, c.secret(password, schema.Path{c.remembered[password]}, at))
		}
		concealed = append(concealed, c.withoutRemembered(Text(part), at))
	}
	return Join(concealed...)
}
