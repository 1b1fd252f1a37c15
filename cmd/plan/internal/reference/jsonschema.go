package reference

import (
	"cmp"
	"slices"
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
	openStructs(document)
	annotate(document, (&schema.Definition{CUE: source}).Fields(), definitions)
	data, err := schema.Encode(document)
	return string(data), err
}

// openStructs mends each {...}, which CUE's generator takes for the constant {}.
func openStructs(at any) {
	switch current := at.(type) {
	case []any:
		for _, item := range current {
			openStructs(item)
		}
	case node:
		if constant, ok := current["const"].(node); ok && len(constant) == 0 {
			delete(current, "const")
			current["type"] = "object"
		}
		for _, member := range current {
			openStructs(member)
		}
	}
}

// annotate adds what CUE's generator leaves out: the defaults, which are attributes,
// and the required fields of a struct that also has a pattern.
func annotate(at any, fields schema.Fields, definitions node) {
	current, ok := at.(node)
	if !ok || len(fields) == 0 {
		return
	}
	choices, _ := current["anyOf"].([]any)
	for _, next := range append([]any{referredTo(current, definitions), current["items"]}, choices...) {
		annotate(next, fields, definitions)
	}
	properties, _ := current["properties"].(node)
	for _, field := range fields {
		if property, ok := properties[field.Name].(node); ok {
			if field.Default != nil {
				property["default"] = field.Default
			}
			annotate(property, field.Fields, definitions)
			if field.Values != nil {
				named, _ := referredTo(property, definitions).(node)
				annotate(cmp.Or(property["additionalProperties"], named["additionalProperties"]), field.Values.Fields, definitions)
			}
		} else if isBareObject := properties == nil && current["type"] == "object" && current["additionalProperties"] == nil; field.Required && isBareObject {
			if required, _ := current["required"].([]string); !slices.Contains(required, field.Name) {
				current["required"] = append(required, field.Name)
			}
		}
	}
}

// referredTo returns the definition that a node refers to, or nil.
func referredTo(at, definitions node) any {
	target, _ := at["$ref"].(string)
	return definitions[strings.TrimPrefix(target, "#/$defs/")]
}
