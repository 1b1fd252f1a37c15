package decort

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// effect finds the edits that ask nothing new of the real cluster.
func effect(r *rules.Request, change schema.Change) schema.Effect {
	var same bool
	switch change.Field() {
	case "description", "permanent":
	case "name":
		same = r.Want.DefaultName && r.Want.Props["id"] != nil
	case "workers":
		same = len(workerSteps(r)) == 0
	default:
		same = leavesOpen(change) || isBuiltSo(r, change) ||
			r.Have.Facts[decort.AdoptedFact] != "" && (change.To == nil || decort.Defaulted(r.Want, change.Path...))
	}
	if same {
		return schema.RecordOnly
	}
	return ""
}

// leavesOpen reports whether a change stops asking for any one value.
func leavesOpen(change schema.Change) bool {
	if change.Field() == "extnetID" {
		return change.To == 0.0
	}
	open := []string{"id", "rgID", "rgName", "accountID", "accountName", "k8ciID", "vinsID", "masters.disk"}
	return change.To == nil && slices.Contains(open, change.Path.String())
}

func isBuiltSo(r *rules.Request, change schema.Change) bool {
	if change.Path.String() == "masters.chipset" {
		from, _ := change.From.(string)
		to, _ := change.To.(string)
		return decort.Hardware{Chipset: from}.EffectiveChipset() == decort.Hardware{Chipset: to}.EffectiveChipset()
	}
	built, err := decort.DecodeNote[schema.Props](r.Have.Facts, decort.BuiltFact)
	if err != nil {
		reportUnreadable(r, err)
		return false
	}
	return change.To != nil && schema.Equal(change.To, change.Path.Lookup(built))
}

func warnOfUnreadable(r *rules.Request) {
	warned := map[string]bool{}
	for _, change := range schema.Diff(nil, r.Want.Props) {
		path := change.Path
		if change.Field() != "masters" {
			path = path[:1]
		}
		if decort.Unreadable(path) && !decort.Defaulted(r.Want, path...) && !warned[path.String()] {
			warned[path.String()] = true
			r.Report.Warn(path, "the platform does not show it, so an existing cluster is taken to have it", "")
		}
	}
}
