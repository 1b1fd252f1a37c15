package openstack

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/plan/plan/schema"
)

// MarkKey is the metadata key that holds the ownership mark of a server or a volume.
const MarkKey = "plan:mark"

const (
	maxText = 255
	// Neutron's descriptions also hold the ownership mark.
	maxMarkedText = 160
)

// child returns the path of an element or field below another.
func child(path schema.Path, keys ...any) schema.Path {
	below := slices.Clone(path)
	for _, key := range keys {
		below = append(below, fmt.Sprint(key))
	}
	return below
}

func given(value any) bool { return value != nil && value != "" }

// exclusive reports each of the fields that is given beside an earlier one.
func exclusive(props schema.Props, at schema.Path, report schema.Report, fields ...string) {
	first := ""
	for _, field := range fields {
		if !given(props[field]) {
			continue
		}
		if first == "" {
			first = field
			continue
		}
		report.Error(child(at, field), "cannot be given with "+first, "remove one of the two")
	}
}

// requires reports a field that is given without any of the others.
func requires(props schema.Props, at schema.Path, report schema.Report, field string, others ...string) {
	if given(props[field]) && !slices.ContainsFunc(others, func(other string) bool { return given(props[other]) }) {
		report.Error(child(at, field), "needs "+strings.Join(others, " or "), "add it, or remove "+field)
	}
}

// scalarText spells a string, number or bool as text.
func scalarText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func splitCommas(text string) []string {
	items := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// expandLists turns each of the fields that is a comma-separated string into a list.
func expandLists(props schema.Props, fields ...string) {
	for _, field := range fields {
		if text, ok := props[field].(string); ok {
			props[field] = schema.ValueOf(splitCommas(text))
		}
	}
}

// expandMeta brings the field meta, a struct of scalars or "k=v,k2=v2", to a struct of strings.
func expandMeta(props schema.Props, report schema.Report) {
	meta := schema.Props{}
	switch value := props["meta"].(type) {
	case schema.Props:
		for key, item := range value {
			meta[key] = scalarText(item)
		}
	case string:
		for _, pair := range splitCommas(value) {
			key, item, found := strings.Cut(pair, "=")
			key = strings.TrimSpace(key)
			if _, repeated := meta[key]; repeated {
				report.Error(schema.Path{"meta"}, fmt.Sprintf("the key %q is given twice", key), "remove one of the two")
			} else if !found || !schema.Known(key) {
				report.Error(schema.Path{"meta"}, fmt.Sprintf("%q is not key=value", pair), "write meta as a struct if a value holds a comma")
			} else {
				meta[key] = strings.TrimSpace(item)
			}
		}
	}
	props["meta"] = meta
}

func checkMeta(meta map[string]string, report schema.Report) {
	foreign := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-_:. ", c)
	}
	for key, value := range meta {
		path := schema.Path{"meta", key}
		if key == MarkKey {
			report.Error(path, "this key holds the ownership mark", "choose another key")
		} else if key == "" || isDots(key) || len(key) > maxText || strings.ContainsFunc(key, foreign) {
			report.Error(path, "OpenStack does not accept this key", `use 1 to 255 letters, digits, spaces and "-_:."`)
		}
		checkLength(value, maxText, path, report)
	}
}

// isDots reports whether a name, at the end of a URL, would lead to the object that holds it.
func isDots(name string) bool { return name == "." || name == ".." }

func checkLength(text string, limit int, path schema.Path, report schema.Report) {
	if length := utf8.RuneCountInString(text); length > limit && schema.Known(text) {
		report.Error(path, fmt.Sprintf("is %d characters long", length), fmt.Sprintf("shorten it to %d", limit))
	}
}

func checkName(r *schema.Resource, report schema.Report) {
	checkLength(r.Name, maxText, schema.Path{"name"}, report)
	if strings.TrimSpace(r.Name) != r.Name {
		report.Error(schema.Path{"name"}, "begins or ends with a space, which OpenStack refuses or drops", "remove the space")
	}
}

func checkNoBlanks(items []string, field string, report schema.Report) {
	if slices.Contains(items, "") {
		report.Error(schema.Path{field}, "holds an empty string", "remove it")
	}
}

// checkAddress returns the address, which is invalid if it is not given, not known or reported.
func checkAddress(text string, path schema.Path, report schema.Report) netip.Addr {
	address, err := netip.ParseAddr(text)
	if (err != nil || address.Zone() != "" || address.Is4In6()) && text != "" && schema.Known(text) {
		report.Error(path, fmt.Sprintf("%q is not an IP address", text), `write it like "10.0.0.5"`)
		return netip.Addr{}
	}
	return address
}

// checkRange returns the range, which is invalid if it is not known or reported.
func checkRange(text string, path schema.Path, report schema.Report) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case !schema.Known(text):
	case err != nil || prefix.Addr().Is4In6():
		report.Error(path, fmt.Sprintf("%q is not a range in CIDR form", text), `write it like "10.0.0.0/24"`)
	case prefix != prefix.Masked():
		report.Error(path, fmt.Sprintf("%s has host bits set", text), fmt.Sprintf("write %q", prefix.Masked()))
	default:
		return prefix
	}
	return netip.Prefix{}
}

// canonicalIP spells an address or a range as OpenStack does, and leaves other text alone.
func canonicalIP(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.String()
	}
	return text
}
