package executor

import (
	"maps"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// withholdRecorded masks the server's free text in a state that was stored with it, as format 1 allows:
// in observations, and in the records of objects whose adoption had not finished.
func withholdRecorded(state *schema.State) {
	settled := map[string]bool{} // by token
	withhold := func(record *schema.Record) *schema.Record {
		if !record.HoldsObject() {
			return record
		}
		settled[record.Token] = settled[record.Token] || record.Settled()
		if settled[record.Token] || !mayHoldObservedValues(record) {
			return record
		}
		masked := *record
		masked.Resource = record.Resource.WithFields(withheld(record.Resource.Kind, record.Resource.Fields(), record.Attempts))
		return &masked
	}
	for i, revision := range state.Revisions {
		state.Revisions[i].Before = withhold(revision.Before)
	}
	for key, record := range state.Records {
		state.Records[key] = withhold(record)
	}
	for key, observation := range state.Observations {
		if record := state.Records[key]; record != nil && observation.Fields != nil {
			masked := *observation
			masked.Fields = withheld(record.Resource.Kind, observation.Fields, append(slices.Clone(record.Attempts), record.Resource))
			state.Observations[key] = &masked
		}
	}
}

// mayHoldObservedValues reports whether a record is of an adopted object with unfinished work.
// Until its first work ends, such a record has the values that were found on the server.
func mayHoldObservedValues(record *schema.Record) bool {
	adopted := record.Adopted || record.Work().MayBeUnmarked()
	return adopted && len(record.Attempts) > 0
}

// withheld returns masked fields with a marker for each private text that none of the resources has.
func withheld(kindName string, fields schema.Props, resources []*schema.Resource) schema.Props {
	kind := kinds.Get(kindName)
	if kind == nil {
		return fields // the planner refuses the state
	}
	own := map[string]bool{"": true}
	for _, resource := range resources {
		maps.Copy(own, privateTexts(kind, resource.Fields()))
	}
	return mapPrivate(kind, nil, fields, func(text string) string {
		if own[text] || schema.Withheld(text) {
			return text
		}
		return schema.Differs
	}).(schema.Props)
}
