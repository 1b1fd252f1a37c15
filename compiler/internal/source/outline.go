package source

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/schema"
)

// An Outline is what a file shows of itself without being evaluated.
type Outline struct {
	Name    string
	Package string
	// Fields are the names of the regular top-level fields. For a damaged file they go by how its lines begin.
	Fields []string
	Decls  []ast.Decl
	// Damaged says that the file is empty, does not parse, or is data with no fields.
	Damaged bool
	// Conditional says that the file is marked @if, and Ignored that it is marked @ignore.
	Conditional, Ignored bool
}

var fieldAtLineStart = regexp.MustCompile(`(?m)^(?:\{?\s{0,4}")?(\w+)"?\s*:`)

func (f *Files) outline(in input) Outline {
	o := Outline{Name: in.name, Package: packageOf(in)}
	if in.format != cueFormat {
		documents, _ := f.documents(in) // a file that takes part has its mistakes reported by parseData
		for _, document := range documents {
			if block, ok := document.(*ast.StructLit); ok {
				o.Decls = append(o.Decls, block.Elts...)
			}
		}
		o.Damaged = len(o.Decls) == 0
	} else if file, err := parser.ParseFile(in.path, in.data); err == nil {
		o.Decls, o.Damaged = file.Decls, len(bytes.TrimSpace(in.data)) == 0
		o.Conditional, o.Ignored = hasAttribute(file, "if"), hasAttribute(file, "ignore")
	} else {
		o.Damaged = true
	}
	if o.Damaged {
		for _, found := range fieldAtLineStart.FindAllSubmatch(in.data, -1) {
			o.Fields = append(o.Fields, string(found[1]))
		}
	}
	fields, _ := FieldsIn(o.Decls)
	for _, field := range fields {
		if name := labelName(field); name != "" && !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "_") {
			o.Fields = append(o.Fields, name)
		}
	}
	return o
}

func isIgnored(in input) bool {
	file, _ := parser.ParseFile(in.path, in.data, parser.PackageClauseOnly) // the loader reports mistakes
	return file != nil && hasAttribute(file, "ignore")
}

func hasAttribute(file *ast.File, name string) bool {
	return slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		attribute, ok := decl.(*ast.Attribute)
		return ok && attribute.Name() == name
	})
}

// labelName returns "" for a label that is computed or a pattern.
func labelName(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}

// FieldsIn returns the fields that are written in a struct, also under its conditions
// and loops, and whether it embeds a value that may bring more.
func FieldsIn(decls []ast.Decl) (fields []*ast.Field, embeds bool) {
	for _, decl := range decls {
		var inner ast.Expr
		switch d := decl.(type) {
		case *ast.Field:
			fields = append(fields, d)
			continue
		case *ast.Comprehension:
			inner = d.Value
		case *ast.EmbedDecl:
			inner = d.Expr
		default:
			continue
		}
		block, written := inner.(*ast.StructLit)
		if !written {
			embeds = true
			continue
		}
		more, embedsMore := FieldsIn(block.Elts)
		fields, embeds = append(fields, more...), embeds || embedsMore
	}
	return fields, embeds
}

// Outline returns that of a file in the module or folder, if there is one of that name.
// A file that cannot be read is damaged.
func (f *Files) Outline(name string) (_ Outline, exists bool) {
	in := input{name: name, path: name, format: formatOf(name)}
	if _, err := fs.Stat(f.sandbox, name); err != nil {
		return Outline{}, false
	}
	// The sandbox would make an unreadable file a mistake of the spec, which this is not part of.
	target, err := confine(f.sandbox.root, filepath.Join(f.sandbox.root, filepath.FromSlash(name)))
	if err == nil {
		in.data, err = readRegular(target)
	}
	if err != nil {
		return Outline{Name: name, Damaged: true}, true
	}
	if text, err := schema.CleanText(in.data); err == nil {
		in.data = text
	}
	in.format = cmp.Or(in.format, guessFormat(in.data))
	return f.outline(in), true
}

// Read returns the names of the files that were read, those of imported packages included.
func (f *Files) Read() map[string]bool {
	read := map[string]bool{}
	for file := range f.Syntax() {
		read[f.shownName(strings.TrimPrefix(file.Filename, "/"))] = true
	}
	return read
}

// Beside returns the names of the CUE, JSON and YAML files in the named folders and beside the named files.
func (f *Files) Beside() []string {
	var names []string
	for _, folder := range f.folders {
		entries, _ := fs.ReadDir(f.sandbox, folder) // a folder that cannot be listed shows no file
		for _, entry := range entries {
			if !entry.IsDir() && formatOf(entry.Name()) != unknownFormat {
				names = append(names, path.Join(folder, entry.Name()))
			}
		}
	}
	return names
}
