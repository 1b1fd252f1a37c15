package specgen

import (
	"regexp"
	"strings"
	"sync"

	"github.com/plan/plan/schema"
)

const secretWord = `(password|passwd|passphrase|secret|token|credentials?|(api|access|private|secret|signing|encryption|license|auth)[ _.-]?key|[_.-](pass|pwd|psk))`

var (
	secretKey = pattern(`(?i)` + secretWord + `s?([_.-](hash|value|base|[0-9]+))?$|[A-Z](?-i:_KEY)$|authorization$`)
	// Keys that only sound secret: a public key, and a count such as max_tokens.
	publicKey = pattern(`(?i)pub(lic|lishable)?[_.-]?key$`)
	countKey  = pattern(`(?i)tokens$|(^|[_.-])(max|min|num)[_.-].*s$`)
	// A private key, a well-known kind of token, an HTTP credential, or a setting or flag inside a script or user data.
	secretText = pattern(`PRIVATE KEY-----|\b(gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk_live_|hvs\.)[\w-]{16,}|\bAKIA[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.|` +
		`(?i)\bbearer [\w.~+/-]{16,}|(^|authorization: *)basic [a-z0-9+/]{12,}={0,2}($|["'\n])|chpasswd|` +
		secretWord + `["']?[ \t]*[:=][ \t]*\S|(^|\s)-[\w-]*` + secretWord + `[ \t]+[^\s-]`)
	// A long user with no password is a key, as in a Sentry DSN.
	urlKey      = pattern(`^([A-Za-z][\w+.:-]*://)[\w-]{20,}(@\S*)$`)
	urlPassword = pattern(`^([A-Za-z][\w+.:-]*://[^\s:/@]*:)[^\s/]+(@\S*)$`)
	urlInside   = pattern(`://([^\s:/@]*:[^\s/]+|[\w-]{20,})@`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// A secretSet names the variables of one spec.
type secretSet struct {
	found []Secret
	taken map[string]bool
}

// conceal returns props with a secret reference for each value that looks like a secret.
func (s *secretSet) conceal(owner string, props schema.Props) schema.Props {
	return rewrite(nil, props, func(at schema.Path, text string) any {
		switch {
		case text == "" || text == "true" || text == "false" || schema.BearsSecret(text):
		case namesSecret(at[len(at)-1], text), secretText().MatchString(text):
			return s.refer(owner, at, "")
		case urlPassword().MatchString(text):
			around := urlPassword().FindStringSubmatch(text)
			return around[1] + s.refer(owner, at, "the password in ") + around[2]
		case urlKey().MatchString(text):
			around := urlKey().FindStringSubmatch(text)
			return around[1] + s.refer(owner, at, "the key in ") + around[2]
		case urlInside().MatchString(text):
			return s.refer(owner, at, "")
		}
		return text
	}).(schema.Props)
}

func namesSecret(key, value string) bool {
	counts := countKey().MatchString(key) && strings.Trim(value, "0123456789") == ""
	return secretKey().MatchString(key) && !publicKey().MatchString(key) && !counts
}

func (s *secretSet) refer(owner string, at schema.Path, part string) string {
	key := at[len(at)-1]
	name := strings.ToUpper(strings.Join(words(owner+" "+key[strings.LastIndexByte(key, '.')+1:]), "_"))
	if name[0] <= '9' {
		name = "_" + name
	}
	name = unique(name, "_", s.taken)
	s.found = append(s.found, Secret{Variable: name, Field: part + owner + ": " + at.String()})
	return schema.FormatTemplate([]schema.Part{{Secret: schema.Secret("env." + name)}})
}
