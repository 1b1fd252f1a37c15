package source

import (
	"iter"

	"cuelang.org/go/cue"
)

// manyMembers is where the cost of Value.Fields, which sorts the fields and
// then searches for each among all, begins to show.
const manyMembers = 500

// Members yields the regular fields of a struct, also of one with mistakes in it.
func Members(value cue.Value) iter.Seq2[string, cue.Value] { return members(value, manyMembers) }

// UnorderedMembers is [Members] in the evaluator's order, which may not be that of the source, and costs less.
func UnorderedMembers(value cue.Value) iter.Seq2[string, cue.Value] { return members(value, 0) }

func members(value cue.Value, sortBelow int) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		value, _ = value.Default()
		if core := value.Core(); value.Kind() == cue.StructKind && plain(value, sortBelow) {
			// An ArcType of 0 is a field that is there, not one under a false condition.
			for _, arc := range core.V.DerefValue().Arcs {
				if arc.Label.IsString() && arc.ArcType == 0 && !yield(arc.Label.StringValue(core.R), (*cue.Context)(core.R).Encode(arc)) {
					return
				}
			}
			return
		}
		fields, err := value.Fields()
		for err == nil && fields.Next() {
			if !yield(fields.Selector().Unquoted(), fields.Value()) {
				return
			}
		}
	}
}

// plain reports whether a struct has at least so many fields, and none that is optional or required.
func plain(value cue.Value, least int) bool {
	arcs := value.Core().V.DerefValue().Arcs
	if len(arcs) < least {
		return false
	}
	for _, arc := range arcs {
		if arc.IsConstraint() {
			return false
		}
	}
	return true
}
