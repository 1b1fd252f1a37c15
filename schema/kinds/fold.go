package kinds

import "github.com/plan/plan/schema"

// Fold is [schema.Resource.Folded] with each value that it changes brought into
// the kind's one spelling, so that a reference hides nothing from policy or from a diff.
func Fold(resource *schema.Resource, resolve schema.Resolver) *schema.Resource {
	folded := resource.Folded(resolve)
	if len(folded.References) == 0 {
		return folded
	}
	changes := schema.Diff(resource.Props, folded.Props)
	if len(changes) == 0 {
		return folded
	}
	scratch := *folded
	scratch.Props, scratch.Defaulted = schema.MapStrings(folded.Props, func(s string) string { return s }).(schema.Props), nil
	Get(resource.Kind).Normalize(&scratch, schema.Report{Problems: &schema.Problems{}}) // Check reports what is wrong with the values
	for i, change := range changes {
		if value := change.Path.Lookup(scratch.Props); value != nil {
			changes[i].To = value
		}
	}
	folded.Props = schema.Apply(folded.Props, changes)
	return folded
}
