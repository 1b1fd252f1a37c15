package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/format"

	"github.com/plan/plan/schema"
)

// MainFile is the name of the spec itself, and embedFolder holds the files that a package embeds.
const (
	MainFile    = "spec.cue"
	embedFolder = "files/"
)

const moduleFile = `module: "example.com/%s"
language: version: "v0.16.0"
`

func (s *Spec) whole(trial *Setting) []*Entry {
	entries := append(s.head(trial), s.Body.Entries...)
	for _, part := range s.Parts {
		entries = append(entries, part.Entries...)
	}
	return entries
}

// Files returns the spec as one file or as a package, and all that was left out of it.
func (s *Spec) Files() (files map[string][]byte, leftOut schema.Problems, err error) {
	p := &printer{embedded: map[string]bool{}}
	files = map[string][]byte{}
	texts := map[string]string{}
	if s.isPackage {
		name := strings.ToLower(Identifier(s.Stack))
		if !isIdentifier(name) {
			name += "_stack"
		}
		texts[MainFile] = p.file(s.Doc, name, append(s.head(nil), s.Body.Entries...))
		taken := Keys{"spec": true}
		for _, part := range s.Parts {
			// CUE passes over a file whose name ends in _test or _tool.
			texts[taken.New(strings.ReplaceAll(strings.ToLower(Identifier(part.Name)), "_", "-"), "-")+".cue"] = p.file("", name, part.Entries)
		}
		files["cue.mod/module.cue"] = fmt.Appendf(nil, moduleFile, strings.ReplaceAll(name, "_", "-"))
		for path := range p.embedded {
			files[embedFolder+path] = []byte(s.embedded[path])
		}
	} else {
		texts[MainFile] = p.file(s.Doc, "", s.whole(nil))
	}
	for name, text := range texts {
		if files[name], err = format.Source([]byte(text)); err != nil {
			return nil, nil, fmt.Errorf("internal error: %s is not CUE: %w", name, err)
		}
	}
	return files, slices.CompactFunc(p.leftOut.Sorted(), func(a, b schema.Problem) bool { return a.Error() == b.Error() }), nil
}

// A Trial is the spec with a sample for each parameter that has no default.
type Trial struct {
	Text string
	// owners holds, for each line, the innermost entry that can be left out.
	owners []*Entry
}

// A Setting gives one parameter a value. The zero one changes none.
type Setting struct {
	Parameter *Parameter
	Value     Expr
}

// Variations returns the settings to try the spec with. The last changes nothing.
func (s *Spec) Variations() (settings []Setting) {
	const most = 32
	for _, p := range s.Parameters {
		for _, value := range p.Others {
			if !p.Secret && !Same(value, p.Default) && len(settings) < most {
				settings = append(settings, Setting{p, value})
			}
		}
	}
	return append(settings, Setting{})
}

// Trial returns the spec as it is now, to be compiled.
func (s *Spec) Trial(setting Setting) *Trial {
	p := &printer{isTrial: true}
	t := &Trial{Text: p.file("", "", s.whole(&setting))}
	open := []*Entry{nil}
	for line := range strings.Lines(t.Text) {
		if number, opens := strings.CutPrefix(line, markOpen); opens {
			i, _ := strconv.Atoi(strings.TrimSpace(number)) // the printer wrote it
			open = append(open, p.marked[i])
		}
		// What is there whatever the setting stays, if it is right with the defaults.
		if isSwitched := slices.ContainsFunc(open[1:], (*Entry).isConditional); isSwitched || setting.Parameter == nil {
			t.owners = append(t.owners, open[len(open)-1])
		} else {
			t.owners = append(t.owners, nil)
		}
		if strings.HasPrefix(line, markClose) {
			open = open[:len(open)-1]
		}
	}
	return t
}

func (e *Entry) isConditional() bool {
	_, isChoice := e.Value.(Choice)
	return isChoice || len(e.Clauses) > 0
}

// EntryAt returns the entry to leave out for a mistake at a line, or nil.
func (t *Trial) EntryAt(line int) *Entry {
	if line < 1 || line > len(t.owners) {
		return nil
	}
	return t.owners[line-1]
}
