package policy

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/policy/internal/pattern"
	"github.com/plan/plan/compiler/policy/internal/reads"
	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// A violation is #Violation of [schema.RuleDefinition].
type violation struct {
	Address string      `json:"address"`
	Path    schema.Path `json:"path"`
	Value   any         `json:"value"`
	Message string      `json:"message"`
}

// evaluate runs the free-form rules of one policy, with one evaluation for all of them.
func (v *review) evaluate(file *document, rules []*rule) {
	plan := v.wholePlan().value
	var trees reads.Trees
	for _, r := range rules {
		trees = append(trees, r.reads)
	}
	filled := file.fill(trees, plan)
	for _, r := range rules {
		unknown := map[string][]pattern.Evidence{}
		r.reads.Unknowns(plan, func(path schema.Path, template string) {
			address, _ := v.owner(path)
			unknown[address] = append(unknown[address], pattern.Evidence{Path: path, Value: template})
		})
		found, problems := r.violations(filled)
		if problems != nil && len(unknown) > 0 {
			// An unknown value may be what failed. The rest of the plan is still judged.
			found, problems = r.violations(file.fill(reads.Trees{r.reads}, shape.View(without(v.plan, unknown))))
			problems = slices.DeleteFunc(problems, func(problem schema.Problem) bool {
				_, missing, _ := strings.Cut(problem.Message, "undefined field: ")
				return unknown[strings.Trim(missing, `"`)] != nil
			})
		}
		v.problems = append(v.problems, problems...)
		for _, item := range found {
			v.addViolation(r, item, unknown[item.Address] != nil)
		}
		for _, address := range schema.SortedKeys(unknown) {
			_, source := v.owner(unknown[address][0].Path)
			v.findings = append(v.findings, v.finding(r, subject{each: eachPlan, address: address, source: source}, true, unknown[address]))
		}
	}
}

func (d *document) fill(trees reads.Trees, plan schema.Props) cue.Value {
	return d.root.FillPath(cue.MakePath(cue.Str(reads.PlanField)), trees.Prune(plan))
}

// without returns a plan that lacks the resources at those addresses, and their actions.
func without[V any](plan *schema.Plan, addresses map[string]V) *schema.Plan {
	listed := func(address string) bool { _, found := addresses[address]; return found }
	rest := *plan
	rest.Resources, rest.Connections = maps.Clone(plan.Resources), maps.Clone(plan.Connections)
	maps.DeleteFunc(rest.Resources, func(address string, _ *schema.Resource) bool { return listed(address) })
	maps.DeleteFunc(rest.Connections, func(label string, _ schema.Connection) bool { return listed(connectionAddress(label)) })
	for _, actions := range []*[]*schema.Action{&rest.Actions, &rest.Undo} {
		*actions = slices.DeleteFunc(slices.Clone(*actions), func(action *schema.Action) bool { return listed(action.Resource) })
	}
	return &rest
}

func (r *rule) violations(filled cue.Value) ([]violation, schema.Problems) {
	list := filled.LookupPath(cue.MakePath(cue.Str(reads.RulesField), cue.Str(r.name), cue.Str("violations")))
	label := fmt.Sprintf("rule %q", r.name)
	data, err := []byte(nil), list.Validate(cue.Concrete(true))
	if err == nil {
		data, err = list.MarshalJSON()
	}
	if err != nil {
		hint := "correct the rule"
		if strings.Contains(pattern.Cause(err), "undefined field") {
			hint = "not everything has this field: narrow the loop with if, or give a default, as in *r.config | {}"
		}
		return nil, schema.Problems{{Source: cmp.Or(r.file.sourceOfError(err), r.source), Address: label, Message: "cannot be evaluated: " + pattern.Cause(err), Hint: hint}}
	}
	var found []violation
	if err := json.Unmarshal(data, &found, json.RejectUnknownMembers(true)); err != nil || list.IsNull() {
		fields := schema.RuleDefinition.Fields().Get("violations").Fields.Names()
		return nil, schema.Problems{{
			Source: r.source, Address: label, Path: schema.Path{"violations"}, Message: "is not a list of violations",
			Hint: "make each one a struct with no other fields than " + strings.Join(fields, ", "),
		}}
	}
	return found, nil
}

// addViolation passes over one that may be due to a value that is not known, since the rule is undecided there.
func (v *review) addViolation(r *rule, item violation, undecided bool) {
	mayBeUnknown := item.Value == nil || holdsPlaceholder(item.Value)
	if undecided && mayBeUnknown {
		return
	}
	s := subject{address: cmp.Or(item.Address, v.stackAddress())}
	if resource := v.plan.Resources[s.address]; resource != nil {
		s.source = resource.Source
	} else if label, ok := strings.CutPrefix(s.address, connectionAddress("")); ok {
		s.source = v.plan.Connections[label].Source
	}
	var evidence []pattern.Evidence
	if item.Value != nil || item.Path != nil {
		evidence = []pattern.Evidence{{Path: item.Path, Value: schema.MapStrings(item.Value, schema.Escape)}}
	}
	f := v.finding(r, s, false, evidence)
	f.Message = cmp.Or(item.Message, f.Message)
	v.findings = append(v.findings, f)
}

// holdsPlaceholder looks at a value as the plan's JSON spells it.
func holdsPlaceholder(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsPlaceholder)
	case schema.Props:
		return v[schema.RefKey] != nil || v[schema.SecretKey] != nil || holdsPlaceholder(slices.Collect(maps.Values(v)))
	}
	return false
}
