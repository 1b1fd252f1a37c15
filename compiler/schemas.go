package compiler

import (
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/schema"
)

// stackKind is the kind of a nested stack, which no platform has.
const stackKind = "stack"

var (
	rootDefinition  = sync.OnceValue(func() *schema.Definition { return commonDefinition("#Root") })
	stackDefinition = sync.OnceValue(func() *schema.Definition { return commonDefinition("#Stack") })
)

// commonDefinition presents another definition of the common schema as its #Spec.
func commonDefinition(name string) *schema.Definition {
	return &schema.Definition{CUE: strings.NewReplacer("#Spec:", "#Resource:", name+":", "#Spec:").Replace(schema.CommonDefinition.CUE)}
}

// A schemaSet compiles each schema when it is first used.
type schemaSet struct {
	context *cue.Context
	shapes  map[*schema.Definition]*shape.Shape
}

func newSchemaSet() *schemaSet {
	return &schemaSet{context: cuecontext.New(), shapes: map[*schema.Definition]*shape.Shape{}}
}

// of returns the shape of a definition, laid over that of base unless base is nil.
func (s *schemaSet) of(definition, base *schema.Definition) *shape.Shape {
	if s.shapes[definition] == nil {
		var inherited *shape.Shape
		if base != nil {
			inherited = s.of(base, nil)
		}
		s.shapes[definition] = shape.Of(s.context, definition, inherited)
	}
	return s.shapes[definition]
}

// defaultOf returns the default of a common field, which a kind may restate.
func defaultOf(kind *schema.Kind, name string) string {
	field := kind.Fields().Get(name)
	if field == nil || field.Default == nil {
		field = schema.CommonDefinition.Fields().Get(name)
	}
	text, _ := field.Default.(string)
	return text
}
