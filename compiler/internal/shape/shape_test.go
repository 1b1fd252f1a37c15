package shape_test

import (
	"encoding/json/v2"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"
	"pgregory.net/rapid"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// constraints has what the real schemas might come to use.
var constraints = &schema.Definition{CUE: `
import "list"

#Spec: {
	port?: int & >=1 & <=100
	ratio?: number & <2
	word?: "a" | "b" | 1
	short?: =~"^a"
	some?: [string, ...int]
	few?: [...string] & list.MaxItems(1)
	anything?: {...}
	keyed?: {[=~"^a"]: int}
	mixed?: bool | {name!: string, [string]: string | int} | [...{name?: string}]
}`}

func definitions() map[string]*schema.Definition {
	all := map[string]*schema.Definition{"common": schema.CommonDefinition, "constraints": constraints}
	for _, platform := range kinds.Platforms() {
		all[platform.Name] = platform.Connection
		for _, kind := range platform.Kinds {
			all[kind.Name] = kind.Definition
		}
	}
	return all
}

// A shape looks at one field at a time, so it would miss a constraint that spans two.
func TestSchemasConstrainEachFieldAlone(t *testing.T) {
	for name, definition := range definitions() {
		file, err := parser.ParseFile(name, definition.CUE)
		if err != nil {
			t.Fatal(err)
		}
		ast.Walk(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.Comprehension:
				t.Errorf("%s: a schema cannot have a comprehension; check it in Go", n.Pos())
			case *ast.Ident:
				if n.Scope != nil && n.Scope != ast.Node(file) {
					t.Errorf("%s: a schema cannot refer to the field %s; check it in Go", n.Pos(), n.Name)
				}
			}
			return true
		}, nil)
	}
}

func value(t *rapid.T, fields schema.Fields, depth int) any {
	switch form := rapid.IntRange(0, 4).Draw(t, "form"); {
	case depth > 0 && form == 0:
		return object(t, fields, depth-1)
	case depth > 0 && form == 1:
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list = append(list, value(t, fields, depth-1))
		}
		return list
	}
	return rapid.SampledFrom([]any{"a", "present", "", 0.0, 1.0, 1.5, 4096.0, -1.0, true, false}).Draw(t, "scalar")
}

func object(t *rapid.T, fields schema.Fields, depth int) schema.Props {
	props := schema.Props{}
	for range rapid.IntRange(0, 2).Draw(t, "size") {
		key := rapid.SampledFrom(append(fields.Names(), "a", "z")).Draw(t, "key")
		inner := fields
		if field := fields.Get(key); field != nil {
			inner = field.Fields
		}
		props[key] = value(t, inner, depth)
	}
	return props
}

// Each field is judged alone, so that a missing required one does not decide every case.
func TestShapeAgreesWithUnification(t *testing.T) {
	for name, definition := range definitions() {
		t.Run(name, func(t *testing.T) {
			context := cuecontext.New()
			spec := context.CompileString(definition.CUE).LookupPath(cue.MakePath(cue.Def("#Spec")))
			checker := shape.Of(context, definition, nil)
			rapid.Check(t, func(t *rapid.T) {
				for range 3 {
					field := rapid.SampledFrom(definition.Fields()).Draw(t, "field")
					props := schema.Props{field.Name: value(t, field.Fields, 3)}
					var problems schema.Problems
					checker.CheckGiven(props, schema.Report{Problems: &problems})
					text, _ := json.Marshal(props)
					unified := spec.Unify(context.CompileBytes(text)).LookupPath(cue.MakePath(cue.Str(field.Name)))
					if err := unified.Validate(cue.Concrete(true)); (err == nil) != (len(problems) == 0) {
						t.Fatalf("%s\nCUE: %v\nshape: %v", text, err, problems)
					}
				}
			})
		})
	}
}
