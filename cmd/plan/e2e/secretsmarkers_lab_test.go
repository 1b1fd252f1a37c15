//go:build lab

package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// A marker is a text that must not get out. It is known by runs of letters and digits, which no escaping
// changes, and has one at each end and on each line, so that a part of it is found too.
type marker struct {
	origin    string
	secret    bool
	spellings []string
}

// markerForms are the shapes of markers. Each "%" is a new run of letters and digits, and "#" one of digits.
var markerForms = map[string]string{
	"plain":   "%",
	"digits":  "#",
	"quotes":  `%"it's\ \"<&>\n%`,
	"unicode": "пароль-%-密é %",
	"lines":   "%\n  second: %\n%",
	"long":    "% " + strings.Repeat("and so on ", 12) + "%",
	"huge":    "% 🔑 " + strings.Repeat("and so on ", 400) + "%",
	"url":     "mysql://app:%@db.invalid/%?a=b+c&d=%",
	"sshkey":  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDVh/JhfYEjGSDwi/GM7Fwsi4bwY6u5GtvHEkidBzy3k %",
}

// markerChoices leave the form to the seed, among those that a field takes.
var markerChoices = map[string][]string{
	"word": {"plain", "digits"},
	"line": {"plain", "digits", "quotes", "unicode", "long", "url"},
	"text": {"plain", "digits", "quotes", "unicode", "long", "url", "lines"},
	"any":  {"plain", "digits", "quotes", "unicode", "long", "url", "lines", "huge"},
}

func (p *planting) newMarker(ts *testscript.TestScript, form, origin string) (string, marker) {
	if choices := markerChoices[form]; choices != nil {
		form = choices[p.random.IntN(len(choices))]
	}
	m := marker{origin: fmt.Sprintf("%s (%s)", origin, form)}
	draw := func(alphabet string) string {
		run := make([]byte, 12)
		for i := range run {
			run[i] = alphabet[p.random.IntN(len(alphabet))]
		}
		m.spellings = append(m.spellings, spellings(string(run))...)
		return string(run)
	}
	const letters = "ghjkmnpqrstvwxz23456789"
	switch form {
	case "certificate":
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(draw(letters))})), m
	case "server":
		server := httptest.NewTLSServer(http.NotFoundHandler())
		ts.Defer(server.Close)
		return server.URL + "/" + draw(letters), m
	}
	if markerForms[form] == "" {
		ts.Fatalf("%s: there is no such form", m.origin)
	}
	var text strings.Builder
	for _, r := range markerForms[form] {
		switch r {
		case '%':
			text.WriteString(draw(letters))
		case '#':
			text.WriteString(draw("123456789"))
		default:
			text.WriteRune(r)
		}
	}
	return text.String(), m
}

// spellings returns a text raw, and then in hex and at any offset in base64, where that is too long to turn up by chance.
func spellings(text string) []string {
	encoded := []string{hex.EncodeToString([]byte(text))}
	for skip := range 3 {
		rest := text[skip:]
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return append([]string{text}, slices.DeleteFunc(encoded, func(form string) bool { return len(form) < 12 })...)
}

func insideJSON(text string) string {
	quoted, _ := json.Marshal(text) // markers are valid UTF-8
	return string(quoted[1 : len(quoted)-1])
}

func (p *planting) search(place, text string, markers []marker) {
	for _, m := range markers {
		for _, spelling := range m.spellings {
			if at := strings.Index(text, spelling); at >= 0 {
				p.leaks[m.origin+place] = fmt.Sprintf("%s is in %s: %q", m.origin, place, text[max(at-120, 0):min(at+60, len(text))])
			}
		}
	}
}

// searchFiles searches the script's folder, but for its credentials and the private values that import saves.
func (p *planting) searchFiles(ts *testscript.TestScript) {
	work := os.DirFS(ts.MkAbs("."))
	ts.Check(fs.WalkDir(work, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == ".clouds.yaml" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if ownerOnly := info.Mode().Perm() == 0o600; ownerOnly && strings.HasPrefix(path, "secrets/") {
			return nil
		}
		data, err := fs.ReadFile(work, path)
		p.search(path, string(data), p.markers)
		return err
	}))
}
