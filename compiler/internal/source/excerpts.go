package source

import (
	"regexp"
	"strings"
	"sync"

	"github.com/plan/plan/schema"
)

const (
	maxExcerpt = 120
	// maxLine is where a line is no longer written by a person, as in compact JSON.
	maxLine = 1000
)

// literalSecret matches a credential that is spelled out, after what introduces it.
var literalSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)((?:passw(?:or)?d|secret|token|jwt|(?:private|client|api|access)_?key)\w*"?\s*[:=]\s*)` +
		`("(?:[^"$\\]|\\.|\$[^{"])*\$?"|'[^'$]*'|[^\s"'$][^,}]*)|(://[^/\s:@]+:)[^@\s$]+(@)`)
})

// Annotate sorts problems and gives each the text of its line, with credentials hidden.
func (f *Files) Annotate(problems schema.Problems) schema.Problems {
	problems = problems.Sorted()
	for i := range problems {
		line := strings.TrimSpace(strings.ReplaceAll(f.line(problems[i].Source), "\t", " "))
		if len(line) > maxLine {
			continue
		}
		line = literalSecret().ReplaceAllString(line, "$1$3…$4")
		if runes := []rune(line); len(runes) > maxExcerpt {
			line = string(runes[:maxExcerpt]) + "…"
		}
		problems[i].Excerpt = line
	}
	return problems
}

// line returns the text at file:line, or "".
func (f *Files) line(source string) string {
	name, number := schema.SplitSource(source)
	lines, split := f.lines[name]
	if !split {
		path := name
		for mounted, shown := range f.names {
			if shown == name {
				path = mounted
			}
		}
		data, _ := f.sandbox.text(path)
		lines = strings.Split(string(data), "\n")
		f.lines[name] = lines
	}
	if number < 1 || number > len(lines) {
		return ""
	}
	return lines[number-1]
}
