package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

func (p *planning) request(u *unit, have *rules.Object) *rules.Request {
	request := &rules.Request{Want: u.resource(), Have: have, Referenced: p.referenced[u.address], Undoing: p.undoing != nil, Report: u.report()}
	if u.want == nil {
		return request
	}
	if observed := p.observedAtWanted(u); observed != nil {
		request.Facts = observed.Facts
	}
	request.Restart = have != nil && named(p.Restart, u.address) && rulesOf(u.want.Kind).Restarts
	return request
}

// action turns a step on the record at key into an action, still without its id and edges.
func (p *planning) action(u *unit, resource *schema.Resource, key string, step rules.Step) *schema.Action {
	action := &schema.Action{
		Resource: schema.AddressOf(key), Kind: resource.Kind, Verb: step.Verb, Part: step.Part,
		Connection: resource.Connection, Impact: cmp.Or(step.Impact, schema.Safe), Reason: step.Reason,
		Conditional: step.Conditional, Changes: step.Changes, Details: step.Details,
		Guard: schema.Guard{Status: step.From, After: step.After, Pending: step.IfPending},
	}
	if key != action.Resource {
		action.Record = key
	}
	if u.want != nil {
		action.Source = u.want.Source
	}
	return action
}

// guard makes an action assume what is known of its object, or marks it as a worst case.
func guard(action *schema.Action, have *rules.Object) {
	switch {
	case have == nil:
	case have.Unsure:
		action.Conditional = true
	default:
		action.Guard.Exists, action.Guard.ID = new(true), have.ID
	}
}

// addUp adds the steps that bring an object to what is wanted. have is nil for one that is being created.
func (p *planning) addUp(u *unit, steps []rules.Step, have *rules.Object, reason string) {
	for _, step := range steps {
		action := p.action(u, u.want, u.address, step)
		guard(action, have)
		changesRunState := step.Verb != schema.Create && action.Reaches() != ""
		hasOwnCause := reason == "" || changesRunState
		if action.Reason == "" && hasOwnCause {
			action.Reason = p.cause(u, action, have)
		}
		action.Reason = cmp.Or(action.Reason, reason)
		if len(step.Unsettles) > 0 {
			u.outputs = maps.Clone(u.outputs)
			for _, output := range step.Unsettles {
				delete(u.outputs, output)
			}
		}
		u.up = append(u.up, action)
	}
}

// cause says why an existing object needs an action.
func (p *planning) cause(u *unit, action *schema.Action, have *rules.Object) string {
	var recorded *schema.Resource
	if have != nil {
		recorded = have.Recorded
	}
	edited := cmp.Or(p.rollbackReason(), "changed in the spec")
	if action.Reaches() != "" {
		if recorded != nil && recorded.State == u.want.State && u.record.Settled() && have.Status != u.record.Status {
			return fmt.Sprintf("drift: it is %s and should be %s", have.Status, u.want.State)
		}
		return "should be " + u.want.State
	}
	switch {
	case have != nil && recorded == nil && have.Unsure:
		return "may differ from the spec"
	case recorded == nil:
		return "differs from the spec"
	}
	var causes []string
	before, after := recorded.Fields(), u.want.Fields()
	spelledBefore, spelledAfter := recorded.Unfolded().Fields(), u.want.Unfolded().Fields()
	for _, change := range action.Changes {
		spelling := change.Path.Lookup(spelledAfter)
		switch {
		case schema.Equal(change.Path.Lookup(before), change.Path.Lookup(after)) && len(have.Attempts) == 0:
			causes = append(causes, "drift")
		case schema.Equal(spelling, change.Path.Lookup(spelledBefore)) && len(referencesIn(spelling)) > 0:
			causes = append(causes, "follows "+referencesIn(spelling)[0].String())
		case len(have.Attempts) > 0 && p.Op != schema.OpRollback && schema.Equal(change.Path.Lookup(have.Attempts[len(have.Attempts)-1].Fields()), change.To):
			causes = append(causes, "an earlier run did not finish")
		default:
			causes = append(causes, edited)
		}
	}
	slices.Sort(causes)
	return cmp.Or(strings.Join(slices.Compact(causes), "; "), edited)
}

// nameActions gives each of one unit's actions its id.
func nameActions(actions []*schema.Action) {
	uses := make(map[string]int, len(actions))
	for _, action := range actions {
		action.ID = action.Key() + ":" + string(action.Verb)
		if action.Part != "" {
			action.ID += ":" + action.Part
		}
		if uses[action.ID]++; uses[action.ID] > 1 {
			action.ID = fmt.Sprintf("%s:%d", action.ID, uses[action.ID])
		}
	}
}

// connectionChange shows a change of connection by the fields that differ.
func connectionChange(from, to schema.Connection) schema.Change {
	before, after := schema.Props{}, schema.Props{}
	for _, field := range schema.SortedKeys(from.Props, to.Props) {
		if !schema.Equal(from.Props[field], to.Props[field]) {
			before[field], after[field] = from.Props[field], to.Props[field]
		}
	}
	describe := func(fields schema.Props) any {
		fields = schema.Overlay(nil, fields)
		if len(fields) == 0 {
			return "the default"
		}
		return fields
	}
	return schema.Change{Path: schema.Path{schema.ConnectionField}, From: describe(before), To: describe(after)}
}
