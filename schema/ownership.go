package schema

import "fmt"

// Claim says why a resource may not take over an object that is not its own,
// with the next step; the cause is "" if it may. lineage is that of the resource's stack.
func (r *Resource) Claim(found *Observation, lineage string) (cause, hint string) {
	owner, _ := found.Mark.Split()
	switch {
	case owner != "" && owner != lineage && owner != r.TakeOver:
		return fmt.Sprintf("%s %q belongs to another stack", r.Kind, r.Name),
			fmt.Sprintf("choose another name or, if that stack's state is lost, add  takeOver: %q", owner)
	case r.Adopt || r.State == Absent || r.MigrateFrom != "" || owner != "":
		return "", ""
	}
	return fmt.Sprintf("%s %q exists and is not managed by this stack", r.Kind, r.Name),
		"choose another name, or take it over with  adopt: true"
}
