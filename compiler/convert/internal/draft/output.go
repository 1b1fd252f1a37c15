package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/compiler/convert/internal/input"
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
	p := &printer{isPackage: s.isPackage, spec: s}
	files = map[string][]byte{}
	texts := map[string]string{}
	if s.isPackage {
		name := strings.ToLower(Identifier(s.Stack))
		if !isIdentifier(name) {
			name += "_stack"
		}
		main, header := s.head(nil), "package "+name
		for i, file := range s.embedded {
			attribute := fmt.Sprintf("@embed(file=%q,type=text)", embedFolder+file.path)
			main = append(main, &Entry{Label: file.label, Value: Name("string"), Attribute: attribute, Apart: i == 0})
			files[embedFolder+file.path], header = []byte(file.text), "@extern(embed)\n\npackage "+name
		}
		texts[MainFile] = p.file(s.Doc, header, append(main, s.Body.Entries...))
		taken := Keys{"spec": true}
		for _, part := range s.Parts {
			// CUE passes over a file whose name ends in _test or _tool.
			texts[taken.New(strings.ReplaceAll(strings.ToLower(Identifier(part.Name)), "_", "-"), "-")+".cue"] = p.file("", "package "+name, part.Entries)
		}
		files["cue.mod/module.cue"] = fmt.Appendf(nil, moduleFile, strings.ReplaceAll(name, "_", "-"))
	} else {
		texts[MainFile] = p.file(s.Doc, "", s.whole(nil))
	}
	for name, text := range texts {
		if files[name], err = formatted(text); err != nil {
			return nil, nil, fmt.Errorf("internal error: %s is not CUE: %w", name, err)
		}
	}
	return files, slices.CompactFunc(p.leftOut.Sorted(), func(a, b schema.Problem) bool { return a.Error() == b.Error() }), nil
}

// formatted also indents each text with lines and interpolations, which cue/format leaves where it is.
func formatted(text string) ([]byte, error) {
	source, err := format.Source([]byte(text))
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(MainFile, source)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(source), "\n")
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, "\t")) }
	ast.Walk(file, func(node ast.Node) bool {
		if _, isText := node.(*ast.Interpolation); isText {
			first, last := node.Pos().Line()-1, node.End().Line()-1
			lacking := strings.Repeat("\t", max(indentOf(lines[first])+1-indentOf(lines[last]), 0))
			for i := first + 1; i <= last; i++ {
				if lines[i] != "" {
					lines[i] = lacking + lines[i]
				}
			}
		}
		return true
	}, nil)
	return format.Source([]byte(strings.Join(lines, "\n")))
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
func (s *Spec) Trial(setting Setting) (*Trial, error) {
	p := &printer{isTrial: true}
	t := &Trial{Text: p.file("", "", s.whole(&setting))}
	if _, err := parser.ParseFile(MainFile, t.Text); err != nil {
		return nil, fmt.Errorf("internal error: what was written is not CUE: %w\nplease report it, with the file", err)
	}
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
	return t, nil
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

// EntryOf returns the entry to leave out for a mistake at an address, such as "web/0/server" or "outputs.url", or nil.
// It serves where the mistake shows in a definition that several entries share.
func (s *Spec) EntryOf(address string, path schema.Path) *Entry {
	section, rest := "resources", address
	if output, isOutput := strings.CutPrefix(address, "outputs."); isOutput {
		section, rest = "outputs", strings.ReplaceAll(output, ".", "/")
	}
	key, _, isNested := strings.Cut(rest, "/")
	for _, top := range s.Body.Entries {
		members, _ := top.Value.(*Struct)
		if top.Label != Name(section) && top.Key != section || members == nil || members.Find(key) == nil {
			continue
		}
		member := members.Find(key)
		if fields, _ := member.Value.(*Struct); fields != nil && !isNested && len(path) > 0 {
			if field := fields.Find(path[0]); field != nil && field.isWritten() {
				return field
			}
		}
		if member.isWritten() {
			return member
		}
	}
	return nil
}

// isWritten reports whether an entry can be left out, and is not yet.
func (e *Entry) isWritten() bool { return e.At != (input.Place{}) && e.gap() == nil }
