package schema

import "testing"

func TestMarkdownText(t *testing.T) {
	for text, want := range map[string]string{
		"run unprivileged, or ask.":  "run unprivileged, or ask.",
		"<img src=x> **b** [a](b)":   `\<img src=x\> \*\*b\*\* \[a\](b)`,
		"ping @octocat about #12":    "ping `@octocat` about `#12`",
		"see https://example.com/a":  "see `https://example.com/a`",
		"a|b\n# title\x1b[2J":        `a\|b\\n\# title\\x1b\[2J`,
		"/merge":                     `\/merge`,
		"    1. first":               `1\. first`,
		"&commat;all :tada: `x` $y$": "\\&commat;all `:tada:` \\`x\\` \\$y\\$",
	} {
		if got := MarkdownText(text); got != want {
			t.Errorf("MarkdownText(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestMarkdownCode(t *testing.T) {
	for text, want := range map[string]string{
		"site/app":    "`site/app`",
		"":            "`\"\"`",
		"`` @all `":   "``` `` @all ` ```",
		`a\| @all`:    "`a\\\\u007c @all`",
		"a\n\n@all\\": "` a\\n\\n@all\\ `",
	} {
		if got := MarkdownCode(text); got != want {
			t.Errorf("MarkdownCode(%q) = %s, want %s", text, got, want)
		}
	}
}
