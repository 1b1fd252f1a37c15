package policy

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/plan/plan/schema"
)

// What people read is cut to these lengths; JSON has everything.
const (
	maxValues = 6
	maxRunes  = 200
)

const howToWaive = "If this is meant, these waivers excuse this plan alone (for later plans too, write expires in place of digest):"

func (v *Verdict) text() []byte {
	var out bytes.Buffer
	entry := func(label, first string, rest ...string) {
		fmt.Fprintf(&out, "%-10s %s\n", label, schema.Printable(first))
		for _, line := range rest {
			fmt.Fprintf(&out, "%-12s %s\n", "", schema.Printable(line))
		}
	}
	for _, f := range v.Findings {
		entry(string(f.Status), located(f.Source, f.headline()), f.details()...)
	}
	for _, waiver := range v.Waivers {
		entry(waiver.status(), located(waiver.Source, waiver.describe()))
	}
	if waivers := v.suggestions(); len(waivers) > 0 {
		fmt.Fprintf(&out, "\n%s\n    %s\n", howToWaive, strings.Join(waivers, "\n    "))
	}
	if out.Len() > 0 {
		out.WriteByte('\n')
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "RULE\tEACH\tMATCHED\tRESULT") // writing to memory cannot fail
	for _, r := range v.Rules {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", r.Name, r.Each, r.Matched, r.result())
	}
	_ = table.Flush()
	fmt.Fprintf(&out, "\n%s: %s.\n", v.word(), v.totals())
	return out.Bytes()
}

func located(source, text string) string {
	if source == "" {
		return text
	}
	return source + ": " + text
}

func (v *Verdict) word() string {
	if v.Denied {
		return "Denied"
	}
	return "Passed"
}

func (v *Verdict) totals() string {
	return fmt.Sprintf("%s ran, %s", schema.Count(len(v.Rules), "rule"), cmp.Or(v.Summary.describe(), "no violations"))
}

func (c Counts) describe() string {
	var parts []string
	add := func(count int, text string) {
		if count > 0 {
			parts = append(parts, text)
		}
	}
	add(c.Deny, schema.Count(c.Deny, "denial"))
	add(c.Undecided, fmt.Sprintf("%d undecided", c.Undecided))
	add(c.Warn, schema.Count(c.Warn, "warning"))
	add(c.Waived, fmt.Sprintf("%d waived", c.Waived))
	return strings.Join(parts, ", ")
}

func (r *RuleResult) result() string {
	if r.Matched == 0 {
		return "-"
	}
	return cmp.Or(r.describe(), "ok")
}

// subject is the action's id, which starts with its address, or else the address.
func (f *Finding) subject() string { return cmp.Or(f.Action, f.Address) }

func (f *Finding) headline() string {
	return fmt.Sprintf("%s: %s [%s]", f.subject(), f.Message, f.Rule)
}

// brief says everything on one line, to someone who is looking at that address.
func (f *Finding) brief(address string) string {
	text := fmt.Sprintf("%s [%s]", f.Message, f.Rule)
	if f.Address != address {
		text = f.headline()
	}
	if values := f.values(); len(values) > 0 {
		text += ": " + strings.Join(values, ", ")
	}
	return schema.Printable(text)
}

func (f *Finding) details() []string {
	lines := slices.Concat([]string{f.describe(f.Address), f.flow(), f.Unknown}, f.values(), []string{f.remark()})
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func (f *Finding) flow() string {
	if f.Access == nil || f.rule.Redact {
		return ""
	}
	name := func(address string) string { return address }
	state := "open"
	if f.Access.Change == schema.Closed {
		state = "closed"
	}
	return state + " to " + f.Access.DescribeSource(name) + " on " + schema.DescribeTraffic([]schema.Access{*f.Access}) + f.Access.DescribePath(name)
}

func (f *Finding) values() (lines []string) {
	for i, value := range f.Values {
		if i == maxValues {
			return append(lines, fmt.Sprintf("and %d more", len(f.Values)-i))
		}
		name := cmp.Or(shorten(value.Path.String()), "value")
		switch {
		case value.Missing:
			lines = append(lines, name+" is not set")
		case value.Redacted:
			lines = append(lines, name+" = (not shown)")
		default:
			lines = append(lines, name+" = "+spell(value.Value))
		}
	}
	return lines
}

// remark explains a status that does not speak for itself.
func (f *Finding) remark() string {
	switch {
	case f.Waiver != nil && f.Waiver.Digest != "":
		return "for this plan: " + f.Waiver.Reason
	case f.Waiver != nil:
		return fmt.Sprintf("until %s: %s", f.Waiver.Expires, f.Waiver.Reason)
	case f.Unnamed != nil:
		return fmt.Sprintf("the waiver at %s does not name this object: if it is meant, add  name: %q", f.Unnamed.Source, f.Name)
	case f.Status != Undecided:
		return ""
	case f.Blocks && f.Unknown != "":
		return "not known to review, so it blocks: compile with --live, say more in the spec, or add a waiver"
	case f.Blocks:
		return "not known to review, so it blocks: write the value out, or add a waiver"
	}
	return "not known to review, and does not block"
}

func (w *IdleWaiver) status() string {
	if w.Expired {
		return "expired"
	}
	return "unused"
}

func (w *IdleWaiver) describe() string {
	return fmt.Sprintf("waiver of %s for %s: %s", w.Rule, w.Address, w.Note)
}

func spell(value any) string {
	data, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // JSON values always encode
	return shorten(string(data))
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}
