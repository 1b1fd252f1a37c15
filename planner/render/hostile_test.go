package render

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

var (
	quotedDot     = regexp.MustCompile(`"(?:[^"\\\n]|\\[\\"n])*"`)
	quotedMermaid = regexp.MustCompile(`"(?:[A-Za-z0-9 .,/()-]|#[0-9]+;|<br>)*"`)
	htmlData      = regexp.MustCompile(`(<title>|<h1>|"application/json">)[^<]*`)
	backticks     = regexp.MustCompile("`+")
	markdownOwn   = regexp.MustCompile(`\\.|(?m:^#{3,4} )|</?details>|</?summary>`)
	markdownLive  = regexp.MustCompile("[<>\\[\\]@`$&]|#[0-9]|://|www\\.|(?m:^/)")
)

// outsideCode returns what a Markdown reader does not take for a code block or a code span.
func outsideCode(markdown string) string {
	var out strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, "`") == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "```"):
			fence = backticks.FindString(trimmed)
		default:
			out.WriteString(withoutSpans(line))
		}
	}
	return out.String() + fence
}

func withoutSpans(line string) string {
	for at := 0; at < len(line); at++ {
		switch line[at] {
		case '\\':
			at++
		case '`':
			runs := backticks.FindAllStringIndex(line[at:], -1)
			for _, run := range runs[1:] {
				if run[1]-run[0] == runs[0][1] {
					return line[:at] + withoutSpans(line[at+run[1]:])
				}
			}
			return line
		}
	}
	return line
}

// faults compares each format of a plan that is full of text with that of a harmless plan.
func faults(t *testing.T, text string) (found []string) {
	plan, harmless := planWith(text), planWith("x")
	for format := range formats("") {
		if strings.ContainsFunc(show(t, format, plan), func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) {
			found = append(found, format+" has a control character")
		}
	}
	for format, labels := range map[string]*regexp.Regexp{"dot": quotedDot, "mermaid": quotedMermaid, "html": htmlData} {
		if labels.ReplaceAllString(show(t, format, plan), "") != labels.ReplaceAllString(show(t, format, harmless), "") {
			found = append(found, format+" has text outside its labels")
		}
	}
	if live := markdownLive.FindString(markdownOwn.ReplaceAllString(outsideCode(show(t, "markdown", plan)), "")); live != "" {
		found = append(found, "markdown has a live "+live)
	}
	unindented := regexp.MustCompile(`(?m)^\S`)
	if len(unindented.FindAllString(show(t, "text", plan), -1)) != len(unindented.FindAllString(show(t, "text", harmless), -1)) {
		found = append(found, "text has a forged line")
	}
	return found
}

func TestHostileTextStaysText(t *testing.T) {
	if found := faults(t, hostile); found != nil {
		t.Fatal(found)
	}
	pieces := append(strings.Fields(hostile), "\n", " ", "`", `\`, `"`, "\xff", "\u2028", "<!--", "|")
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(r, "pieces"), "")
		if found := faults(t, text); found != nil {
			r.Fatalf("%q: %v", text, found)
		}
	})
}
