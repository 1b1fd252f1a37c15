package source

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	cuejson "cuelang.org/go/encoding/json"
	"cuelang.org/go/encoding/yaml"

	"github.com/plan/plan/schema"
)

type format int

const (
	unknownFormat format = iota
	cueFormat
	jsonFormat
	yamlFormat
)

func formatOf(name string) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".cue":
		return cueFormat
	case ".json":
		return jsonFormat
	case ".yaml", ".yml":
		return yamlFormat
	}
	return unknownFormat
}

// guessFormat is for text without a file extension. Block YAML often parses as
// CUE, so it is told by a document marker or a key that stands alone on its line.
func guessFormat(data []byte) format {
	switch {
	case jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)):
		return jsonFormat
	case regexp.MustCompile(`(?m)^(---|[\w-]+:[ \t]*)$`).Match(data) && !bytes.Contains(data, []byte(`"""`)):
		return yamlFormat
	}
	return cueFormat
}

// parseData turns a JSON or YAML file into CUE syntax, one file for each document.
func (f *Files) parseData(in input) []*ast.File {
	documents, problem := f.documents(in)
	if problem != nil {
		f.problems = append(f.problems, *problem)
		return nil
	}
	var files []*ast.File
	for _, document := range documents {
		switch document := document.(type) {
		case *ast.StructLit:
			f.refuseRepeatedKeys(document)
			if in.format == yamlFormat {
				f.refuseLeadingZeros(document, in.data)
				document.Elts = slices.DeleteFunc(document.Elts, holdsAnchors)
			}
			files = append(files, &ast.File{Filename: "/" + in.path, Decls: document.Elts})
		case *ast.ListLit:
			f.fail(in.name, "the file holds a list", "its top level must be a struct of named fields")
		}
	}
	if len(files) == 0 && len(f.problems) == 0 {
		f.fail(in.name, "the file holds no fields", "is it the right file, and was it saved whole?")
	}
	return files
}

func (f *Files) documents(in input) ([]ast.Expr, *schema.Problem) {
	if in.format == jsonFormat {
		document, err := cuejson.Extract("/"+in.path, in.data)
		if err != nil {
			return nil, jsonProblem(in, err)
		}
		return []ast.Expr{document}, nil
	}
	var documents []ast.Expr
	decoder := yaml.NewDecoder("/"+in.path, bytes.NewReader(in.data))
	for {
		document, err := decoder.Extract()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, yamlProblem(in, err)
		}
		documents = append(documents, document)
	}
}

func jsonProblem(in input, err error) *schema.Problem {
	var anything any
	if precise := schema.DecodeDocument(in.data, &anything); precise != nil {
		err = precise
	}
	problem := &schema.Problem{Source: in.name, Message: err.Error()}
	if found := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(problem.Message); found != nil {
		problem.Source, problem.Message = in.name+":"+found[1], found[2]
	}
	return problem
}

func yamlProblem(in input, err error) *schema.Problem {
	message := strings.TrimLeft(strings.TrimPrefix(err.Error(), "/"+in.path), ": ")
	problem := &schema.Problem{Source: in.name}
	if line, rest, ok := strings.Cut(message, ": "); ok {
		if _, err := strconv.Atoi(line); err == nil {
			problem.Source, message = in.name+":"+line, rest
		}
	}
	problem.Message = "not YAML: " + message
	if bytes.Contains(in.data, []byte("\n\t")) {
		problem.Hint = "indent with spaces, not tabs"
	} else if bytes.Contains(in.data, []byte("\u00a0")) {
		problem.Hint = "the file has a no-break space (U+00A0), which YAML does not take for a space: replace it"
	}
	return problem
}

// refuseRepeatedKeys catches a pasted block whose key was not changed: CUE would merge the two.
func (f *Files) refuseRepeatedKeys(document ast.Node) {
	ast.Walk(document, func(node ast.Node) bool {
		block, ok := node.(*ast.StructLit)
		if !ok {
			return true
		}
		first := make(map[string]*ast.Field, len(block.Elts))
		for _, decl := range block.Elts {
			field, ok := decl.(*ast.Field)
			if !ok {
				continue
			}
			name, _, _ := ast.LabelName(field.Label)
			if earlier := first[name]; earlier != nil {
				f.fail(f.Position(field.Pos()), fmt.Sprintf("the key %q is repeated", name),
					"rename or remove one; the first is at "+f.Position(earlier.Pos()))
			}
			first[name] = field
		}
		return true
	}, nil)
}

// holdsAnchors reports whether a top-level key of YAML is a helper, like a hidden field of CUE.
func holdsAnchors(decl ast.Decl) bool {
	field, ok := decl.(*ast.Field)
	if !ok {
		return false
	}
	name, _, _ := ast.LabelName(field.Label)
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, "x-")
}

// refuseLeadingZeros catches mode: 0644, which would quietly become 420.
func (f *Files) refuseLeadingZeros(document ast.Node, data []byte) {
	padded := regexp.MustCompile(`^[-+]?0\d+`)
	ast.Walk(document, func(node ast.Node) bool {
		literal, ok := node.(*ast.BasicLit)
		if !ok || literal.Kind != token.INT && literal.Kind != token.FLOAT || !literal.Pos().IsValid() {
			return true
		}
		if text := padded.Find(data[min(literal.Pos().Offset(), len(data)):]); text != nil {
			f.fail(f.Position(literal.Pos()), string(text)+" could be an octal number, a decimal one or text", "put it in quotes, or drop the leading zero")
		}
		return true
	}, nil)
}

// topLevelFields returns the names of a file's regular fields. For a file that
// does not parse it goes by how the lines begin.
func (f *Files) topLevelFields(in input) []string {
	var decls []ast.Decl
	parsed := false
	if in.format == cueFormat {
		if file, err := parser.ParseFile(in.path, in.data); err == nil {
			decls, parsed = file.Decls, true
		}
	} else if documents, problem := f.documents(in); problem == nil {
		parsed = true
		for _, document := range documents {
			if block, ok := document.(*ast.StructLit); ok {
				decls = append(decls, block.Elts...)
			}
		}
	}
	var names []string
	if !parsed {
		for _, found := range regexp.MustCompile(`(?m)^(?:\{?\s{0,4}")?(\w+)"?\s*:`).FindAllSubmatch(in.data, -1) {
			names = append(names, string(found[1]))
		}
	}
	for _, decl := range decls {
		if field, ok := decl.(*ast.Field); ok {
			if name, _, err := ast.LabelName(field.Label); err == nil && !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "_") {
				names = append(names, name)
			}
		}
	}
	return names
}
