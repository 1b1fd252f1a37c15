package reference

import (
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/encoding/jsonschema"

	"github.com/plan/plan/schema"
)

// A node is one schema of a JSON Schema document.
type node = map[string]any

// JSONSchema returns the topic as a JSON Schema of draft 2020-12.
func (t *Topic) JSONSchema() (string, error) {
	ctx, source := cuecontext.New(), t.CUE()
	generated, err := jsonschema.Generate(ctx.CompileString(source).LookupPath(cue.MakePath(cue.Def("Spec"))), nil)
	if err != nil {
		return "", err
	}
	var document node
	if err := ctx.BuildExpr(generated).Decode(&document); err != nil {
		return "", err
	}
	document["title"] = t.Name
	definitions, _ := document["$defs"].(node)
	addDefaults(document, (&schema.Definition{CUE: source}).Fields(), definitions)
	data, err := schema.Encode(document)
	return string(data), err
}

// addDefaults copies the defaults, which are attributes that CUE's generator does not read.
func addDefaults(at any, fields schema.Fields, definitions node) {
	current, ok := at.(node)
	if !ok || len(fields) == 0 {
		return
	}
	target, _ := current["$ref"].(string)
	choices, _ := current["anyOf"].([]any)
	for _, next := range append([]any{definitions[strings.TrimPrefix(target, "#/$defs/")], current["items"]}, choices...) {
		addDefaults(next, fields, definitions)
	}
	properties, _ := current["properties"].(node)
	for _, field := range fields {
		if property, ok := properties[field.Name].(node); ok {
			if field.Default != nil {
				property["default"] = field.Default
			}
			addDefaults(property, field.Fields, definitions)
		}
	}
}
