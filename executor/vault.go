package executor

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/plan/plan/schema"
)

// A vault reads secret values, and keeps them out of everything that leaves the executor.
type vault struct {
	mu        sync.Mutex
	read      map[schema.Secret]secretValue
	spellings map[string]bool
	replacer  *strings.Replacer
}

type secretValue struct {
	text string
	err  error
}

// shortestConcealed is the length below which a value would match innocent text too often to be searched for.
const shortestConcealed = 4

func newVault() *vault {
	return &vault{read: map[schema.Secret]secretValue{}, spellings: map[string]bool{}}
}

func (v *vault) value(secret schema.Secret) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	value, known := v.read[secret]
	if !known {
		value.text, value.err = readSecret(secret)
		v.read[secret] = value
		v.addSpellings(value.text)
	}
	return value.text, value.err
}

func readSecret(secret schema.Secret) (string, error) {
	store, name := secret.Source()
	if store == "env" {
		// A CI system expands a secret that it lacks to nothing.
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	path := name
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	data, err := os.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("the file %s cannot be read: %w", name, cause.Err)
	}
	// The line end after a lone token is the editor's, not the secret's.
	if line := strings.TrimRight(string(data), "\r\n"); !strings.Contains(line, "\n") {
		return line, err
	}
	return string(data), err
}

// require reports each secret in a value that cannot be read.
func (v *vault) require(value any, report schema.Report) {
	for _, part := range schema.Placeholders(value) {
		if part.Secret == "" {
			continue
		}
		if _, err := v.value(part.Secret); err != nil {
			report.Error(nil, fmt.Sprintf("secret.%s is missing: %v", part.Secret, err), "provide it and run the command again")
		}
	}
}

// resolve is a [schema.Resolver] for secrets.
func (v *vault) resolve(part schema.Part) (string, bool) {
	if part.Secret == "" {
		return "", false
	}
	text, err := v.value(part.Secret)
	return text, err == nil
}

// expand returns a resource in plain text, for a driver.
func (v *vault) expand(resource *schema.Resource) *schema.Resource {
	if resource == nil {
		return nil
	}
	return resource.WithFields(schema.Expand(resource.Fields(), v.resolve).(schema.Props))
}

// hash returns a keyed hash of a value with its secrets filled in.
func (v *vault) hash(key []byte, value any) string {
	mac := hmac.New(sha256.New, key)
	_ = json.MarshalWrite(mac, schema.MapStrings(schema.Expand(value, v.resolve), strconv.Quote), json.Deterministic(true)) // quoted text always encodes
	return hex.EncodeToString(mac.Sum(nil))
}

func (v *vault) conceal(secret string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.addSpellings(secret)
}

// addSpellings remembers a secret in each form that a server may echo it in.
func (v *vault) addSpellings(secret string) {
	if len(secret) < shortestConcealed || v.spellings[secret] {
		return
	}
	quoted, _ := json.Marshal(secret) // a secret that is not text has no JSON form
	forHTML, _ := json.Marshal(secret, jsontext.EscapeForHTML(true))
	unquote := func(text string) string { return strings.TrimSuffix(strings.TrimPrefix(text, `"`), `"`) }
	forms := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), hex.EncodeToString([]byte(secret)),
		unquote(strconv.Quote(secret)), unquote(string(quoted)), unquote(string(forHTML)), asciiJSON(unquote(string(quoted))),
		strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(secret), // Python's repr
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Inside longer data, the secret starts at any of three offsets in a group.
		for skip := range 3 {
			whole := secret[skip:]
			forms = append(forms, encoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
		}
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= 4*shortestConcealed {
			forms = append(forms, line)
		}
	}
	for _, form := range forms {
		if len(form) >= min(len(secret), 2*shortestConcealed) {
			v.spellings[form] = true
		}
	}
	v.replacer = nil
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

func (v *vault) redact(text string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.spellings) == 0 || text == "" {
		return text
	}
	if v.replacer == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
		for _, form := range slices.SortedFunc(maps.Keys(v.spellings), longestFirst) {
			pairs = append(pairs, form, "(secret)")
		}
		v.replacer = strings.NewReplacer(pairs...)
	}
	return v.replacer.Replace(text)
}

// redactError returns err itself unless its text holds a secret.
func (v *vault) redactError(err error) error {
	if err == nil || v.redact(err.Error()) == err.Error() {
		return err
	}
	if stale, ok := errors.AsType[*StaleError](err); ok {
		problems := slices.Clone(stale.Problems)
		for i := range problems {
			problems[i].Message, problems[i].Hint = v.redact(problems[i].Message), v.redact(problems[i].Hint)
		}
		return &StaleError{problems}
	}
	return errors.New(v.redact(err.Error()))
}
