package executor

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// A redactor keeps secrets and credentials out of every text that leaves the executor, which is the only stage to read them.
type redactor struct {
	mu        sync.Mutex
	spellings map[string]bool
	short     []string
	words     map[string]bool
	replacer  *strings.Replacer
}

// shortestConcealed is the length below which a value would match innocent text too often to be cut out of it.
const shortestConcealed = 4

// wordWithDigit matches what may be the password in a longer secret, such as a URL or a list.
var wordWithDigit = regexp.MustCompile(`[A-Za-z]*[0-9][A-Za-z0-9]*`)

// shortestPart is the length below which a part of a secret is too likely to be innocent.
const shortestPart = 8

// conceal keeps a secret out of all that is redacted from now on.
func (r *redactor) conceal(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if secret == "" || r.spellings[secret] || slices.Contains(r.short, secret) {
		return
	}
	if r.spellings == nil {
		r.spellings, r.words = map[string]bool{}, map[string]bool{}
	}
	for _, word := range wordWithDigit.FindAllString(secret, -1) {
		r.words[word] = len(word) >= shortestPart
	}
	for _, form := range spellingsOf(secret) {
		if len(form) < shortestConcealed {
			r.short = append(r.short, form)
		} else {
			r.spellings[form] = true
		}
	}
	r.replacer = nil
}

// spellingsOf returns a secret in each form that a server may echo it in.
func spellingsOf(secret string) []string {
	quoted, _ := json.Marshal(secret) // a secret that is not text has no JSON form
	forHTML, _ := json.Marshal(secret, jsontext.EscapeForHTML(true))
	unquote := func(text string) string { return strings.TrimSuffix(strings.TrimPrefix(text, `"`), `"`) }
	forms := []string{
		secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret),
		unquote(strconv.Quote(secret)), unquote(string(quoted)), unquote(string(forHTML)), asciiJSON(unquote(string(quoted))),
		strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(secret), // Python's repr
	}
	encoded := []string{hex.EncodeToString([]byte(secret))}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		encoded = append(encoded, encoding.EncodeToString([]byte(secret)))
		// Inside longer data, the secret starts at any of three offsets in a group.
		for skip := range 3 {
			whole := secret[min(skip, len(secret)):]
			encoded = append(encoded, encoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
		}
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= 4*shortestConcealed {
			forms = append(forms, line)
		}
	}
	tooCommon := func(form string) bool {
		return len(form) < max(min(len(secret), 2*shortestConcealed), shortestConcealed)
	}
	forms = append(forms, slices.DeleteFunc(encoded, tooCommon)...)
	return slices.DeleteFunc(forms, func(form string) bool { return form == "" })
}

// asciiJSON spells the characters of a JSON string that are not ASCII as Python does.
func asciiJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// redact cuts the secrets out of a text.
func (r *redactor) redact(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.spellings) == 0 || text == "" {
		return text
	}
	if r.replacer == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
		for _, form := range slices.SortedFunc(maps.Keys(r.spellings), longestFirst) {
			pairs = append(pairs, form, "(secret)")
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
}

// quote is redact for a server's own words. Cutting a short secret out of them would
// show what it is, by the gaps that it leaves in other words, so they are withheld whole.
func (r *redactor) quote(text string) string {
	if r.holdsShortSecret(text) {
		return "the server's message is withheld, because it may quote a secret of under 4 bytes\nsee the server's log, or use a longer secret"
	}
	text = r.redact(text)
	r.mu.Lock()
	defer r.mu.Unlock()
	return redactWords(text, r.words)
}

// redactWords cuts whole words out of a text, for a server that takes a value apart and quotes one part.
func redactWords(text string, words map[string]bool) string {
	return wordWithDigit.ReplaceAllStringFunc(text, func(word string) string {
		if words[word] {
			return "(secret)"
		}
		return word
	})
}

func (r *redactor) holdsShortSecret(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.short, func(secret string) bool { return strings.Contains(text, secret) })
}

// redactError returns err itself unless its text holds a secret.
func (r *redactor) redactError(err error) error {
	if err == nil || r.redact(err.Error()) == err.Error() {
		return err
	}
	if stale, ok := errors.AsType[*StaleError](err); ok {
		problems := slices.Clone(stale.Problems)
		for i := range problems {
			problems[i].Message, problems[i].Hint = r.redact(problems[i].Message), r.redact(problems[i].Hint)
		}
		return &StaleError{problems}
	}
	return errors.New(r.redact(err.Error()))
}
