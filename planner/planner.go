// Package planner turns a desired model and a recorded state into an ordered
// graph of actions. It is pure: the same input gives the same plan.
package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plan/plan/schema"
)

// Input is all that a plan depends on.
type Input struct {
	// Op is apply by default, which needs Model. The others work from State alone.
	Op    schema.Op
	Model *schema.Model
	// State is empty if nil. A rollback needs its revisions.
	State *schema.State
	// Live is an observation of what [Subjects] returns. Without it, the state is taken at its word.
	Live *schema.Live

	// Only, Except, Replace, Restart and Refresh hold addresses of resources or stacks.
	Only, Except, Replace, Restart, Refresh []string
	// Restore holds, by the address of a resource, the snapshot that its data goes back to.
	Restore map[string]string
	// Undo adds the actions that take a failed run back.
	Undo bool
	// To is the run that a rollback returns to, 0 being before the first. By default it is the last good one before the present.
	To *int
	// Adoption holds objects that another state has abandoned.
	Adoption *schema.Adoption
	// Stacks finds the states, with their revisions, of the stacks that resources are adopted from.
	Stacks schema.StackFinder
	// KeepMarks makes forgetting touch only the state, for objects that cannot be reached.
	KeepMarks bool
}

// A planning is one call of [Plan].
type planning struct {
	Input
	goal
	plan  *schema.Plan
	units []*unit // by address
	// wanted holds the units that have a resource, by address.
	wanted     map[string]*unit
	referenced map[string][]string // the outputs in use, by address
	servers    map[string]string   // the recorded identity of each location
	labels     map[string][]string // those of the plan's connections, by [indexKey]
	takenKeys  map[string]bool
	// aside holds the addresses of the resources that step aside.
	aside map[string]bool
	// undoing is set while planning an undo.
	undoing *undoScope
}

// Plan returns the actions that carry out the operation. Mistakes come together as [schema.Problems].
func Plan(input Input) (*schema.Plan, error) {
	p, err := completePlanning(func() (*planning, error) { return newPlanning(input, nil) })
	if err != nil {
		return nil, withRename(err, input.State)
	}
	if input.Undo {
		p.plan.Undo, err = p.worstUndo()
		if err != nil {
			return nil, fmt.Errorf("this plan could not be undone:\n%w", err)
		}
	}
	return p.plan, p.plan.Seal()
}

// Subjects returns the model and the state that a live observation for this input has to cover.
// In the model, names are final, MovedFrom is the key of the resource's record if
// that is not its address, and references have their recorded values.
func Subjects(input Input) (*schema.Model, *schema.State, error) {
	p, err := newPlanning(input, nil)
	if err != nil {
		return nil, nil, err
	}
	model := &schema.Model{Stack: p.plan.Stack, Connections: p.plan.Connections, Resources: map[string]*schema.Resource{}}
	for address, u := range p.wanted {
		if u.want.Lookup && p.Op != schema.OpApply {
			continue
		}
		if _, have := p.know(u); u.want.State != schema.Absent {
			p.keepRecorded(u, have)
		}
		resource := p.recordedFold(u)
		resource.MovedFrom = ""
		if u.origin != address {
			resource.MovedFrom = u.origin
		}
		resource.ToReplace = named(input.Replace, address)
		model.Resources[address] = resource
	}
	state := *p.State
	state.Records = p.withBackups(p.records)
	for _, u := range p.units {
		if u.record.IsLookup() && (u.want == nil || p.Op != schema.OpApply) { // nothing that it could show would change the plan
			delete(state.Records, u.origin)
		}
		if named(input.Except, u.address) { // it may be left out because it cannot be reached
			delete(model.Resources, u.address)
			delete(state.Records, u.origin)
		}
	}
	return model, &state, nil
}

func newPlanning(input Input, undoing *undoScope) (*planning, error) {
	input.Op = cmp.Or(input.Op, schema.OpApply)
	if (input.Op == schema.OpApply) != (input.Model != nil) {
		return nil, errors.New("apply needs a spec, and the other operations work from the state alone")
	}
	if input.State == nil {
		if input.Model == nil {
			return nil, fmt.Errorf("%s needs a state", input.Op)
		}
		input.State = schema.NewState(input.Model.Stack)
	}
	for key, record := range input.State.Records {
		if rulesOf(record.Resource.Kind) == nil {
			return nil, fmt.Errorf("the state holds %s of kind %q, which this build does not know: upgrade plan", key, record.Resource.Kind)
		}
	}
	p := &planning{Input: input, undoing: undoing, servers: map[string]string{}, labels: map[string][]string{}, takenKeys: map[string]bool{}}
	p.plan = &schema.Plan{
		Format: schema.PlanFormat, Stack: input.State.Stack, Op: input.Op,
		Basis:       schema.Basis{Lineage: input.State.Lineage, Serial: input.State.Serial, Progress: input.State.Progress(), Live: input.Live != nil},
		Connections: map[string]schema.Connection{}, Resources: map[string]*schema.Resource{}, Outputs: schema.Outputs{},
	}
	if run := input.State.LiveRun(); run != nil {
		// The state shows only a part of that run, so no exec may accept this plan.
		p.plan.Basis.Serial, p.plan.Basis.Progress = run.Serial-1, 0
		p.note("", "run %d is in progress, so this plan is already stale", run.Serial)
	}
	if input.Model != nil {
		if input.Model.Stack != input.State.Stack {
			return nil, fmt.Errorf("the spec is of stack %q and the state of stack %q", input.Model.Stack, input.State.Stack)
		}
		for label, connection := range input.Model.Connections {
			p.addConnection(label, connection)
		}
		if input.Model.Origin != nil {
			p.plan.SpecFolder = input.Model.Origin.Folder
		}
		if err := p.pinStackOutputs(); err != nil {
			return nil, err
		}
	}
	if err := p.setGoal(); err != nil {
		return nil, err
	}
	maps.Copy(p.plan.Outputs, p.outputs)
	p.setLookupsApart()
	p.makeUnits()
	p.checkOrigin()
	return p, cmp.Or(p.checkPrefix(), p.checkAddresses(), p.checkRefresh(), p.checkRestoreFlags())
}

// completePlanning decides and orders all actions. Only their order shows who has to step aside, and then it begins again.
func completePlanning(begin func() (*planning, error)) (*planning, error) {
	aside := map[string]bool{}
	for {
		p, err := begin()
		if err != nil {
			return nil, err
		}
		p.aside = aside
		p.decideAll()
		order := p.link()
		inTheWay := order.inTheWay()
		if len(inTheWay) == 0 {
			return p, p.finish(order)
		}
		for _, address := range inTheWay {
			aside[address] = true
		}
	}
}

func (p *planning) decideAll() {
	p.findReferenced()
	for _, u := range p.units {
		p.decide(u)
		if p.aside[u.address] {
			p.stepAside(u)
		}
	}
	p.decideBackups()
}

// finish checks the plan as a whole, and gives it its actions and notes.
func (p *planning) finish(order *ordering) error {
	p.checkNames()
	p.checkContents()
	p.checkSources()
	p.checkUsers()
	p.checkAbandonedUsers()
	p.selectUnits(order)
	p.checkRenames()
	p.checkShifts()
	p.checkReachable()

	var problems schema.Problems
	for _, u := range p.units {
		if !u.leftOut {
			p.checkAwake(u)
			problems = append(problems, u.problems...)
		}
	}
	if problems.Err() != nil {
		return slices.DeleteFunc(problems, func(problem schema.Problem) bool { return problem.Warning }).Sorted()
	}
	var err error
	p.plan.Actions, err = order.actions()
	if err != nil {
		return err
	}
	p.describeActions()
	p.stageReplacements()
	p.plan.OutputChanges = outputChanges(p.State.Outputs, p.plan.Outputs)
	p.addNotes(problems)
	if p.undoing == nil {
		p.addContext()
	}
	return nil
}

func outputChanges(recorded, wanted schema.Outputs) (changes []schema.Change) {
	for _, name := range schema.SortedKeys(recorded, wanted) {
		if !schema.Equal(recorded[name], wanted[name]) {
			changes = append(changes, schema.Change{Path: schema.Path{name}, From: recorded[name], To: wanted[name]})
		}
	}
	return changes
}
