package source

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"path"
	"regexp"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
	cuejson "cuelang.org/go/encoding/json"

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
	before := len(f.problems)
	documents, problems := f.documents(in)
	f.problems = append(f.problems, problems...)
	f.data["/"+in.path] = true
	var files []*ast.File
	for _, document := range documents {
		switch document := document.(type) {
		case *ast.StructLit:
			f.refuseRepeatedKeys(document)
			files = append(files, &ast.File{Filename: "/" + in.path, Decls: document.Elts})
		case *ast.ListLit:
			f.fail(in.name, "the file holds a list", "its top level must be a struct of named fields")
		case *ast.BasicLit:
			if document.Kind != token.NULL && len(documents) > 1 {
				f.fail(f.Position(document.Pos()), "the document holds no fields", "is the file cut off?")
			}
		}
	}
	if len(files) == 0 && len(f.problems) == before {
		f.fail(in.name, "the file holds no fields", "is it the right file, and was it saved whole?")
	}
	return files
}

func (f *Files) documents(in input) ([]ast.Expr, schema.Problems) {
	if in.format == yamlFormat {
		return f.readYAML(in)
	}
	document, err := cuejson.Extract("/"+in.path, in.data)
	if err != nil {
		return nil, schema.Problems{jsonProblem(in, err)}
	}
	return []ast.Expr{document}, nil
}

func jsonProblem(in input, err error) schema.Problem {
	var anything any
	if precise := schema.DecodeDocument(in.data, &anything); precise != nil {
		err = precise
	}
	return fileProblem(in.name, err)
}

// refuseRepeatedKeys catches a pasted block whose key was not changed: CUE would merge the two.
func (f *Files) refuseRepeatedKeys(document ast.Node) {
	ast.Walk(document, func(node ast.Node) bool {
		if block, ok := node.(*ast.StructLit); ok {
			f.problems = append(f.problems, f.repeatedKeysIn(block)...)
		}
		return true
	}, nil)
}

func (f *Files) repeatedKeysIn(block *ast.StructLit) (problems schema.Problems) {
	fields, _ := FieldsIn(block.Elts)
	first := make(map[string]*ast.Field, len(fields))
	for _, field := range fields {
		name := labelName(field)
		if earlier := first[name]; earlier != nil {
			problems = append(problems, schema.Problem{
				Source: f.Position(field.Pos()), Message: fmt.Sprintf("the key %q is repeated", name),
				Hint: "rename or remove one; the first is at " + f.Position(earlier.Pos()),
			})
		}
		first[name] = field
	}
	return problems
}
