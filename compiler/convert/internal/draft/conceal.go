package draft

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// A concealer puts a reference in the place of each secret that is spelled out.
type concealer struct{ *Spec }

// Concealed returns the value of a name without the secrets that it spells out.
func (s *Spec) Concealed(value Expr, name string, at input.Place) Expr {
	return concealer{s}.value(value, schema.Path{name}, at)
}

// Hidden returns a value that the source calls a secret, as a reference. If it is a parameter, that becomes a secret.
func (s *Spec) Hidden(value Expr, name string, at input.Place) Expr {
	return Map(value, func(value Expr) Expr {
		if written, isWritten := Join(value).(Text); isWritten && written != "" {
			return concealer{s}.secret(string(written), schema.Path{name}, at)
		}
		code, _ := value.(Code)
		if p := code.Parameter; p != nil && slices.Contains(s.Parameters, p) && !p.Secret {
			s.makeSecret(p)
		} else if p != nil && !p.Secret {
			p.Secret, p.Default = true, s.Hidden(p.Default, p.Name, p.At)
		}
		return value
	})
}

// Conceal takes every secret that is spelled out from the spec.
func (s *Spec) Conceal() {
	for _, p := range s.Parameters {
		p.Default = s.Concealed(p.Default, p.Name, p.At)
	}
	c := concealer{s}
	c.value(&s.Settings, nil, input.Place{})
	c.value(&s.Body, nil, input.Place{})
	for _, part := range s.Parts {
		c.value(&part.Struct, nil, input.Place{})
	}
}

func (c concealer) value(e Expr, path schema.Path, at input.Place) Expr {
	all := func(parts []Expr, path schema.Path) []Expr {
		parts = slices.Clone(parts)
		for i := range parts {
			parts[i] = c.value(parts[i], path, at)
		}
		return parts
	}
	switch e := e.(type) {
	case *Struct:
		c.entries(e.Entries, path, at)
	case *List:
		c.entries(e.Entries, path, at)
	case Choice:
		return Choice{e.Condition, c.value(e.Then, path, at), c.value(e.Else, path, at)}
	case Flawed:
		return Flawed{c.value(e.Value, path, at), e.Gap}
	case Code:
		if isSelector := e.Parameter != nil || strings.HasPrefix(e.Format, "%s"); !isSelector {
			e.Args = all(e.Args, path)
		}
		return e
	case Concat:
		return Join(all(e, nil)...)
	case Number:
		if plaintext.IsSecret(path, string(e)) {
			return c.secret(string(e), path, at)
		}
	case Text:
		return c.withoutRemembered(c.text(string(e), path, at), at)
	}
	return e
}

func (c concealer) entries(entries []*Entry, path schema.Path, at input.Place) {
	for _, entry := range entries {
		inner := path
		if entry.Key != "" {
			inner = append(slices.Clone(path), entry.Key)
		}
		if isLeftOut := entry.At != (input.Place{}) && entry.gap() != nil; !isLeftOut {
			entry.Value = c.value(entry.Value, inner, cmp.Or(entry.At, at))
		}
	}
}

func (c concealer) secret(value string, path schema.Path, at input.Place) Secret {
	if _, isKnown := c.concealed[value]; !isKnown {
		name, what := "password", "the password that is spelled out in a text"
		if len(path) > 0 {
			name, what = path[len(path)-1], "the secret that is spelled out for "+path[len(path)-1]
		}
		c.concealed[value] = c.NewSecret(name, what, at)
	}
	return c.concealed[value]
}

// candidate matches what could be a password, after what would lead up to it.
var candidate = regexp.MustCompile(`^(?:"([^"\n]+)"|'([^'\n]+)'|[=: ]([^\s"'@]+)@|[=: ]([^\s"']+))`)

// text replaces the least that it can: a word of a script, or else all of the text.
func (c concealer) text(text string, path schema.Path, at input.Place) Expr {
	const standIn, anyPassword = "${{ secret.env.X }}", "word1"
	isSecret := func(template string) bool { return plaintext.IsSecret(path, template) }
	if !isSecret(schema.Escape(text)) {
		return Text(text)
	}
	if isWholly := isSecret(anyPassword) || strings.Contains(text, "PRIVATE KEY"); isWholly {
		return c.secret(text, path, at)
	}
	var before, after []Expr
	var found []string
	settled, rest := "", text // settled is the template of what comes before rest
	for isSecret(settled + schema.Escape(rest)) {
		lines := strings.SplitAfter(rest, "\n")
		count := sort.Search(len(lines), func(i int) bool { return isSecret(settled + schema.Escape(strings.Join(lines[:i+1], ""))) })
		head := strings.Join(lines[:count+1], "")
		start, end := lastCandidate(head, len(head)-len(lines[count]), func(start, end int) bool {
			with := func(word string) string {
				return settled + schema.Escape(head[:start]) + word + schema.Escape(head[end:])
			}
			// Without the word that gives a password away, as "chpasswd" does, another password would pass too.
			return !isSecret(with(standIn)) && isSecret(with(anyPassword))
		})
		if end == 0 {
			return c.secret(text, path, at)
		}
		before, found = append(before, Text(rest[:start])), append(found, rest[start:end])
		settled, rest = settled+schema.Escape(rest[:start])+standIn, rest[end:]
	}
	for i, value := range found {
		after = append(after, before[i], c.secret(value, nil, at))
	}
	return Join(append(after, Text(rest))...)
}

// lastCandidate returns the last piece of a text, from an offset on, that could be a password and that suits. It returns zeros for none.
func lastCandidate(text string, from int, suits func(start, end int) bool) (start, end int) {
	for at := len(text) - 1; at >= from; at-- {
		for bounds := range slices.Chunk(candidate.FindStringSubmatchIndex(text[at:]), 2) {
			if isGroup := bounds[0] > 0; isGroup && suits(at+bounds[0], at+bounds[1]) {
				return at + bounds[0], at + bounds[1]
			}
		}
	}
	return 0, 0
}
