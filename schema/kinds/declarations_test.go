package kinds

import (
	"slices"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

// An attribute is only text to CUE, so nothing else notices one that leads nowhere.
func TestAttributesLeadSomewhere(t *testing.T) {
	for _, platform := range Platforms() {
		checkAttributes(t, platform.Name, platform.Connection, platform.Connection.Fields())
		for _, kind := range platform.Kinds {
			checkAttributes(t, kind.Name, kind.Definition, kind.Fields())
			if kind.Fields().Get(schema.StateField) == nil {
				t.Errorf("%s does not list its states", kind.Name)
			}
		}
		for name := range platform.Hooks {
			if Get(name) == nil {
				t.Errorf("%s has hooks and no file", name)
			}
		}
	}
}

func checkAttributes(t *testing.T, owner string, definition *schema.Definition, fields schema.Fields) {
	outputs := slices.Concat(schema.CommonDefinition.Outputs().Names(), definition.Outputs().Names())
	for _, field := range fields {
		for _, kind := range field.Names {
			if Get(kind) == nil {
				t.Errorf("%s: %s names the unknown kind %s", owner, field.Name, kind)
			}
		}
		for _, output := range slices.Concat(field.Unsettles, strings.Fields(field.Predicts)) {
			if !slices.Contains(outputs, output) {
				t.Errorf("%s: %s is about the unknown output %s", owner, field.Name, output)
			}
		}
		if field.Keys != nil && len(field.Keys) == 0 {
			t.Errorf("%s: the @keys of %s are not defined", owner, field.Name)
		}
		checkAttributes(t, owner, definition, slices.Concat(field.Fields, field.Keys))
		if field.Values != nil {
			checkAttributes(t, owner, definition, schema.Fields{field.Values})
		}
	}
}
