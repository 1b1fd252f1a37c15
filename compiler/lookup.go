package compiler

import (
	"maps"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// checkLookup refuses the fields that would make a looked-up object the stack's to change.
func checkLookup(fields schema.Props, report schema.Report) {
	if fields["lookup"] != true {
		return
	}
	const cause, hint = "does not go with lookup, which leaves the object as it is", "remove one of the two"
	for _, name := range []string{"adopt", "adoptID", "adoptFrom", "takeOver", "migrateFrom", "ignoreChanges", "drain", "exclusive", schema.RestartOnField, schema.ReplaceOnField} {
		if value := fields[name]; !schema.Empty(value) && value != false {
			report.Error(schema.Path{name}, cause, hint)
		}
	}
	if fields[schema.StateField] == schema.Absent {
		report.Error(schema.Path{schema.StateField}, `"absent" `+cause, hint)
	}
}

// withBareLookups returns a model for the checks that span resources. They take a field that is missing for one
// that is unset, so a lookup is there like an object to adopt, of which nothing is known but where it is.
func withBareLookups(model *schema.Model) *schema.Model {
	bare := *model
	bare.Resources = maps.Clone(model.Resources)
	for address, resource := range model.Resources {
		if !resource.Lookup {
			continue
		}
		theirs, fields := *resource, kinds.Get(resource.Kind).Fields()
		theirs.Adopt, theirs.Props = true, maps.Clone(resource.Props)
		maps.DeleteFunc(theirs.Props, func(name string, _ any) bool { return !fields.Get(name).Scopes })
		bare.Resources[address] = &theirs
	}
	return &bare
}
