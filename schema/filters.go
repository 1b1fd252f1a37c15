package schema

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Filters are the encodings that a placeholder's value goes through, in order, as in "json | base64".
type Filters string

// The filters. Indent is followed by a number of spaces.
const (
	base64Filter = "base64"
	jsonFilter   = "json"
	indentFilter = "indent"
	// EscapeFilter is json without the quotes, for a value inside a string of JSON, YAML or TOML.
	EscapeFilter = "escape"
	// These make a key pair of a derived secret.
	publicKeyFilter  = "sshPublicKey"
	privateKeyFilter = "sshPrivateKey"
	// This shortens a derived secret, to the number of characters that follows it.
	firstFilter = "first"

	filterSeparator = " | "
)

var (
	lastFilter = regexp.MustCompile(`\s*\|\s*(base64|json|escape|sshPublicKey|sshPrivateKey|first\s+(?:[89]|[12]\d|3[01])|indent\s+(?:0|[1-9]\d{0,2}))$`)
	// A bar with no space beside it may be part of a file's name.
	strayBar = regexp.MustCompile(`(?s)(?:\s\||\|\s)(.*)`)
)

// cutFilters takes the filters off the end of a placeholder's body.
func cutFilters(body string) (subject string, _ Filters, _ error) {
	var list []string
	for strings.Contains(body, "|") {
		found := lastFilter.FindStringSubmatch(body)
		if found == nil {
			break
		}
		body = strings.TrimSuffix(body, found[0])
		list = append([]string{strings.Join(strings.Fields(found[1]), " ")}, list...)
	}
	if stray := strayBar.FindStringSubmatch(body); stray != nil {
		return "", "", fmt.Errorf("%q is not a filter: write base64, json, escape, sshPublicKey, sshPrivateKey, first and a length from 8 to 31, or indent and a number of spaces", strings.TrimSpace(stray[1]))
	}
	isDerived := strings.HasPrefix(body, secretPrefix+DerivedStore+".")
	for i, filter := range list {
		needsDerived := filter == publicKeyFilter || filter == privateKeyFilter || strings.HasPrefix(filter, firstFilter)
		if needsDerived && (i > 0 || !isDerived) {
			return "", "", fmt.Errorf("%s has to come right after secret.derived.NAME", filter)
		}
	}
	return body, filtersOf(list), nil
}

func filtersOf(list []string) Filters { return Filters(strings.Join(list, filterSeparator)) }

// List returns each filter as it is written.
func (f Filters) List() []string {
	if f == "" {
		return nil
	}
	return strings.Split(string(f), filterSeparator)
}

// cutLast returns the name of the last filter, and those before it.
func (f Filters) cutLast() (before Filters, name string) {
	list := f.List()
	if len(list) == 0 {
		return "", ""
	}
	name, _, _ = strings.Cut(list[len(list)-1], " ")
	return filtersOf(list[:len(list)-1]), name
}

// Forms returns a value as it is, and then as each filter leaves it. A redactor must conceal them all.
func (f Filters) Forms(value string) []string {
	forms := []string{value}
	for _, filter := range f.List() {
		value = applyFilter(filter, value)
		forms = append(forms, value)
	}
	return forms
}

// Apply returns a value as the last filter leaves it.
func (f Filters) Apply(value string) string {
	forms := f.Forms(value)
	return forms[len(forms)-1]
}

func applyFilter(filter, value string) string {
	switch name, argument, _ := strings.Cut(filter, " "); name {
	case base64Filter:
		return base64.StdEncoding.EncodeToString([]byte(value))
	case jsonFilter:
		return `"` + escapeString(value) + `"`
	case EscapeFilter:
		return escapeString(value)
	case publicKeyFilter:
		return sshKeyOf(value).public()
	case privateKeyFilter:
		return sshKeyOf(value).private()
	case firstFilter:
		length, _ := strconv.Atoi(argument) // lastFilter admits only digits
		return value[:min(length, len(value))]
	default:
		spaces, _ := strconv.Atoi(argument) // lastFilter admits only digits
		return indentLines(value, spaces)
	}
}

// indentLines leaves the first line alone: it starts where the placeholder does.
func indentLines(value string, spaces int) string {
	return strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", spaces))
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// escapeString escapes more than JSON needs, so that YAML and TOML read the same string between double quotes.
func escapeString(value string) string {
	var out strings.Builder
	for _, c := range value {
		switch {
		case shortEscapes[c] != "":
			out.WriteString(shortEscapes[c])
		case unicode.IsControl(c), strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", c):
			fmt.Fprintf(&out, `\u%04x`, c)
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}
