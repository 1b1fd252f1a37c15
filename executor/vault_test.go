package executor

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/maxsize"
)

func TestSecretsAreRead(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("SET", "value\n")
	t.Setenv("EMPTY", "")
	t.Setenv("BLANK", "\n")
	t.Setenv("LATIN", "caf\xe9")
	const notText = " is not text in UTF-8, or in UTF-16 with a byte-order mark"
	for name, text := range map[string]string{"token": "abc\r\n", "pem": "one\ntwo\n",
		"marked": "\ufeffabc\n", "wide": "\xff\xfea\x00\xe9\x00\r\x00\n\x00", "big-endian": "\xfe\xff\x00a\x00b",
		"latin": "caf\xe9", "wide-unmarked": "a\x00b\x00", "wide-cut": "\xff\xfea\x00b", "marked-latin": "\ufeffcaf\xe9",
		"empty": "", "blank": " \r\n", "mark-only": "\ufeff", "large": strings.Repeat("x", int(maxsize.Secret)+1),
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for secret, want := range map[schema.Secret]string{
		"env.SET":              "value\n",
		"env.SET@2":            "value\n",
		"file.~/token":         "abc",
		"file.~/pem":           "one\ntwo\n",
		"env.EMPTY":            "error: is missing: the environment variable EMPTY is not set",
		"env.LATIN":            "error: cannot be used: the environment variable LATIN is not text in UTF-8",
		"env.BLANK":            "error: is missing: the environment variable BLANK is not set",
		"file.~/marked":        "abc",
		"file.~/wide":          "aé",
		"file.~/big-endian":    "ab",
		"file.~/latin":         "error: cannot be used: the file ~/latin" + notText,
		"file.~/marked-latin":  "error: cannot be used: the file ~/marked-latin" + notText,
		"file.~/wide-unmarked": "error: cannot be used: the file ~/wide-unmarked" + notText,
		"file.~/wide-cut":      "error: cannot be used: the file ~/wide-cut" + notText,
		"file.~/empty":         "error: is missing: the file ~/empty is empty",
		"file.~/blank":         "error: is missing: the file ~/blank is empty",
		"file.~/mark-only":     "error: is missing: the file ~/mark-only is empty",
		"file.~/large":         "error: cannot be used: the file ~/large is larger than 1 MiB",
		"file.~/none":          "error: is missing: the file ~/none cannot be read: no such file or directory",
	} {
		got, err := readSecret(t.Context(), secret)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("%s is %q, want %q", secret, got, want)
		}
	}
}

func TestEchoesAreRedacted(t *testing.T) {
	const secret = `Xq7 <Zk>&"Wv'/é+Jm?9`
	escapedJSON, _ := json.Marshal(secret) // as a Go server such as LXD writes it
	echoes := map[string]string{
		"raw":          secret,
		"query":        url.QueryEscape(secret),
		"path":         url.PathEscape(secret),
		"hex":          hex.EncodeToString([]byte(secret)),
		"quoted":       strconv.Quote(secret),
		"escaped JSON": string(escapedJSON),
		"Python JSON":  `Xq7 <Zk>&\"Wv'/\u00e9+Jm?9`,
		"Python repr":  `Xq7 <Zk>&"Wv\'/é+Jm?9`,
	}
	for _, before := range []string{"", "a", "ab", "abc"} {
		echoes["base64 after "+before] = base64.StdEncoding.EncodeToString([]byte(before + secret + " and more"))
		echoes["URL base64 after "+before] = base64.URLEncoding.EncodeToString([]byte(before + secret))
	}
	v := newVault(nil, "test")
	v.conceal(secret)
	for name, echo := range echoes {
		got := v.redact("bad value " + echo + " here")
		left, found := strings.CutPrefix(strings.TrimSuffix(got, " here"), "bad value ")
		// Base64 shares up to a group at each end with the text around the secret.
		if shared := len(" and more")*4/3 + 12; !found || !strings.Contains(left, "(secret)") || len(left) > len("(secret)")+shared {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestRedactionOfLinesAndOverlaps(t *testing.T) {
	v := newVault(nil, "test")
	for _, secret := range []string{"-----BEGIN-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END-----\n", "hunter2", "hunter2-admin", "on"} {
		v.conceal(secret)
	}
	for text, want := range map[string]string{
		"line 2: MIIEvQIBADANBgkqhkiG9w0B": "line 2: (secret)",
		"hunter2-admin, hunter2":           "(secret), (secret)",
		"no connection":                    "no connection",
	} {
		if got := v.redact(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestRedactedErrorsKeepTheirMeaning(t *testing.T) {
	v := newVault(nil, "test")
	v.conceal("hunter2")
	if innocent := fmt.Errorf("open: %w", os.ErrNotExist); !errors.Is(v.redactError(innocent), os.ErrNotExist) {
		t.Error("an error without a secret lost its cause")
	}
	err := v.redactError(&StaleError{schema.Problems{{Message: "it is hunter2", Hint: "remove hunter2"}}})
	if _, stale := errors.AsType[*StaleError](err); !stale || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a stale plan's error became %T: %v", err, err)
	}
}

func TestWhatIsSeenIsMasked(t *testing.T) {
	const key, gone = "k=${{ secret.env.KEY }}", "${{ secret.env.GONE }}"
	type props = schema.Props
	for name, c := range map[string]struct{ spec, observed, want any }{
		"the secret":             {key, "k=hunter2", key},
		"an older secret":        {key, "k=hunter1", schema.SecretDiffers},
		"no longer provided":     {gone, "hunter1", gone},
		"copied by hand":         {"plain", "see hunter2", schema.Differs},
		"text like a secret":     {"plain", key, schema.Differs},
		"a number":               {1.0, 2.0, 2.0},
		"texts in another order": {[]any{"a", "b"}, []any{"b", "c"}, []any{"b", schema.Differs}},
		"keys of others":         {props{"a": key}, props{"a": "k=hunter2", "b": "theirs"}, props{"a": key}},
		"a list, by name":        {[]any{props{"name": "x", "v": key}}, []any{props{"name": "y"}, props{"name": "x", "v": "old"}}, []any{props{"name": schema.Differs}, props{"name": "x", "v": schema.SecretDiffers}}},
		"a list, by position":    {[]any{"a", key}, []any{"a", "k=hunter1"}, []any{"a", schema.SecretDiffers}},
		"a list that shifted":    {[]any{key}, []any{"a", "k=hunter1"}, []any{schema.SecretDiffers, schema.SecretDiffers}},
	} {
		v := newVault(keyIs("hunter2"), "test")
		v.load(t.Context(), []any{key, gone})
		got := masker{vault: v, kind: kinds.Get("lxd.profile")}.fields(props{"field": c.observed, "unnamed": "hunter2"}, []*schema.Resource{{Props: props{"field": c.spec}}})
		if want := (props{"field": c.want}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestRotationOfWhatCannotBeReadBack(t *testing.T) {
	const template = "token: ${{ secret.env.KEY }}"
	hashKey := []byte("of this state")
	loaded := func(key string) *vault {
		v := newVault(keyIs(key), "test")
		v.load(t.Context(), template)
		return v
	}
	record := &schema.Record{
		Resource:     &schema.Resource{Kind: "openstack.server", Props: schema.Props{"userData": template}},
		SecretHashes: map[string]string{"userData": loaded("hunter2").hash(hashKey, template)},
	}
	if loaded("hunter2").hash([]byte("of another"), template) == record.SecretHashes["userData"] {
		t.Error("the hash does not depend on its key")
	}
	for now, want := range map[string]any{"hunter2": nil, "": nil, "hunter3": schema.SecretRotated} {
		observed := schema.Props{}
		if loaded(now).noteRotated(observed, record, hashKey); observed["userData"] != want {
			t.Errorf("with the secret %q, userData is seen as %v, want %v", now, observed["userData"], want)
		}
	}
}
