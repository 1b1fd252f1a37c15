package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// Recheck judges again what was undecided about one action of the reviewed plan
// and its resource, now that their references have been replaced by values.
// The error names the rules that deny the action. resource may be nil.
func (v *Verdict) Recheck(resource *schema.Resource, action *schema.Action) error {
	if v.gate == nil {
		return errors.New("the verdict is not the result of a review")
	}
	return v.gate.check(resource, action)
}

// A gate holds what a review left undecided. What it decided stays decided.
type gate struct {
	policy  *Policy
	waivers *waiving
	// plan is the reviewed one, with the values that have become known.
	plan *schema.Plan
	// own holds the rules that wait for one resource or its actions, by address.
	own map[string][]*rule
	// wide are the rules on the whole plan that wait for any address in waiting.
	wide    []*rule
	waiting map[string]bool
	// denials are those of the wide rules when they last ran.
	denials []Finding
}

func newGate(policy *Policy, plan *schema.Plan, waivers *waiving, findings []Finding) *gate {
	g := &gate{policy: policy, waivers: waivers, plan: plan, own: map[string][]*rule{}, waiting: map[string]bool{}}
	for _, f := range findings {
		switch {
		case f.Status != Undecided || f.rule.Severity != Deny:
		case f.rule.Each == eachPlan:
			g.wide = appendOnce(g.wide, f.rule)
			for _, address := range f.waitsFor {
				g.waiting[address] = true
			}
		default:
			g.own[f.Address] = appendOnce(g.own[f.Address], f.rule)
		}
	}
	return g
}

func appendOnce(rules []*rule, r *rule) []*rule {
	if slices.Contains(rules, r) {
		return rules
	}
	return append(rules, r)
}

func (g *gate) check(resource *schema.Resource, action *schema.Action) error {
	address := action.Resource
	run := review{subjects: g.policy.subjectsOf(g.plan)}
	for _, r := range g.own[address] {
		switch {
		case r.Each == eachResource && resource != nil:
			run.judge(r, run.resource(address, resource))
		case r.Each == eachAction && g.lists(g.plan.Actions, action), r.Each == eachUndo && g.lists(g.plan.Undo, action):
			run.judge(r, run.action(action, resource))
		}
	}
	denials := g.denied(run.findings)
	if g.waiting[address] && g.learn(resource, action) {
		wide := review{subjects: g.policy.subjectsOf(g.plan)}
		wide.apply(g.wide)
		run.problems, g.denials = append(run.problems, wide.problems...), g.denied(wide.findings)
		if len(wide.problems) > 0 {
			g.denials = []Finding{{Rule: g.wide[0].name, Message: wide.problems[0].Message}}
		}
	}
	if err := run.err(); err != nil {
		return err
	}
	for _, f := range g.denials {
		if g.waiting[address] && (f.Address == address || !g.waiting[f.Address]) {
			denials = append(denials, f)
		}
	}
	if len(denials) == 0 {
		return nil
	}
	causes := make([]string, len(denials))
	for i, f := range denials {
		causes[i] = f.brief()
	}
	return errors.New("policy denies it now that its values are known: " + strings.Join(causes, "; "))
}

// lists reports whether an action is among the plan's actions, or among its undo.
func (g *gate) lists(actions []*schema.Action, action *schema.Action) bool {
	return g.plan.Undo == nil || slices.ContainsFunc(actions, func(listed *schema.Action) bool { return listed.ID == action.ID })
}

func (g *gate) denied(findings []Finding) (denials []Finding) {
	for _, f := range findings {
		if g.waivers.apply(&f); f.Status == Deny {
			denials = append(denials, f)
		}
	}
	return denials
}

// learn puts a resource and its action into the plan, and reports whether that told anything new.
// The values of references are passed on to everything that waits, so that a
// thousand resources which refer to one output cost one evaluation.
func (g *gate) learn(resource *schema.Resource, action *schema.Action) bool {
	known, address := g.plan.Resources[action.Resource], action.Resource
	if known == nil || resource == nil || schema.Equal(known.Fields(), resource.Fields()) {
		return false
	}
	values := map[schema.Ref]string{}
	infer(known.Fields(), resource.Fields(), values)
	resolve := func(part schema.Part) (string, bool) { value, found := values[part.Ref]; return value, found }

	plan := *g.plan
	plan.Resources = maps.Clone(plan.Resources)
	for other := range g.waiting {
		if waiting := plan.Resources[other]; waiting != nil {
			plan.Resources[other] = waiting.Folded(resolve)
		}
	}
	plan.Resources[address] = resource
	plan.Actions = slices.Clone(plan.Actions)
	for i, listed := range plan.Actions {
		if g.waiting[listed.Resource] {
			plan.Actions[i] = leadingTo(listed, plan.Resources[listed.Resource])
		}
	}
	g.plan = &plan
	return true
}

// leadingTo returns a copy of an action whose changes have the values that its resource has now.
func leadingTo(action *schema.Action, resource *schema.Resource) *schema.Action {
	copied := *action
	copied.Changes = slices.Clone(action.Changes)
	for i, change := range copied.Changes {
		if resource != nil && !schema.Known(change.To) {
			if value := change.Path.Lookup(resource.Fields()); value != nil {
				copied.Changes[i].To = value
			}
		}
	}
	return &copied
}

// infer finds the value of each reference that was the only placeholder in its string.
func infer(before, after any, values map[schema.Ref]string) {
	if shape.TypeOf(before) != shape.TypeOf(after) {
		return
	}
	switch was := before.(type) {
	case schema.Props:
		for key, item := range was {
			infer(item, after.(schema.Props)[key], values)
		}
	case string:
		placeholders := schema.Placeholders(was)
		if len(placeholders) != 1 || placeholders[0].Secret != "" || strings.Contains(after.(string), "${{") {
			return
		}
		prefix, suffix, _ := strings.Cut(was, schema.FormatTemplate(placeholders))
		rest, starts := strings.CutPrefix(after.(string), prefix)
		if value, ends := strings.CutSuffix(rest, suffix); starts && ends {
			values[placeholders[0].Ref] = value
		}
	}
}
