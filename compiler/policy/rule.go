package policy

import (
	"fmt"
	"regexp"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/compiler/policy/internal/pattern"
	"github.com/plan/plan/compiler/policy/internal/reads"
	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// What a rule can judge.
const (
	eachResource   = "resource"
	eachAction     = "action"
	eachUndo       = "undo"
	eachConnection = "connection"
	eachSecret     = "secret"
	eachOutput     = "output"
	eachAccess     = "access"
	eachUsage      = "usage"
	eachPlan       = "plan"
)

var eachChoices = []string{eachResource, eachAction, eachUndo, eachConnection, eachSecret, eachOutput, eachAccess, eachUsage, eachPlan}

// What a deny rule does while it is undecided, other than block.
const (
	undecidedDefer = "defer"
	undecidedAllow = "allow"
)

type rule struct {
	name, source string
	// each lists what it judges.
	each []string
	settings

	where, require, forbid *pattern.Pattern // each may be nil
	// seesAbsent says that the rule is about resources whose state is "absent".
	seesAbsent bool
	// seesUses says that it looks at the resources that another names.
	seesUses bool
	// seesServer says that it looks at a resource's server, whose address may hold a secret that is not the resource's.
	seesServer bool
	// seesForeign says that it looks at the objects outside the spec that an action brings into use.
	seesForeign bool
	// seesClosed says that it looks at what a plan does to a flow, and so at those that are closed too.
	seesClosed   bool
	seesProtocol bool

	// reads is nil unless the rule has the free form.
	reads *reads.Tree
	file  *document
}

// settings are the plain fields of [schema.RuleDefinition].
type settings struct {
	Message   string `json:"message"`
	Severity  Status `json:"severity"`
	Undecided string `json:"undecided"`
	Redact    bool   `json:"redact"`
}

var ruleName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./:-]*( [\pL\pN_./:-]+)*$`)

func (d *document) readRule(name string, v cue.Value, index *reads.Index) *rule {
	r := &rule{name: name, source: d.sourceOf(v), file: d}
	label := fmt.Sprintf("rule %q", name)
	if !ruleName.MatchString(name) {
		d.fail(v, label, nil, "not a name for a rule", `use letters, digits, spaces and "_./:-"`)
	}
	mistakes := len(d.problems)
	plain, nested := d.readFields(v, label, schema.RuleDefinition.Fields())
	if each, given := nested["each"]; given {
		r.each = d.readEach(each, label)
		delete(nested, "each")
	}
	if len(d.problems) > mistakes {
		return r
	}
	if err := schema.Decode(plain, &r.settings); err != nil {
		d.fail(v, label, nil, "cannot be read: "+err.Error(), "plan schema policy lists the fields of a rule")
		return r
	}

	_, freeForm := nested["violations"]
	_, requires := nested["require"]
	_, forbids := nested["forbid"]
	judgesParts := len(r.each) > 0 && !r.judges(eachPlan)
	hasPatternFields := len(nested) > 1 || judgesParts
	switch {
	case freeForm && hasPatternFields:
		d.fail(v, label, nil, "a rule with violations judges the whole plan by itself", "remove each, where, require and forbid")
	case freeForm:
		r.each = []string{eachPlan}
		r.reads = index.Of(name, func(pos token.Pos, path schema.Path, mismatch *shape.Mismatch) {
			d.problems = append(d.problems, schema.Problem{Source: d.source(pos), Address: label, Path: path, Message: mismatch.Message, Hint: mismatch.Hint})
		})
	case !requires && !forbids:
		d.fail(v, label, nil, "the rule can never be violated", "give it require, forbid or violations")
	case len(r.each) == 0:
		d.fail(v, label, schema.Path{"each"}, "is missing", schema.Suggest("", eachChoices))
	default:
		r.readPatterns(label, nested)
	}
	return r
}

// readEach takes one word, or a list of them.
func (d *document) readEach(v cue.Value, label string) (each []string) {
	field := schema.RuleDefinition.Fields().Get("each")
	items, err := v.List()
	if err != nil {
		return []string{d.readText(v, label, field, eachChoices)}
	}
	for items.Next() {
		if word := d.readText(items.Value(), label, field, eachChoices); !slices.Contains(each, word) {
			each = append(each, word)
		}
	}
	if len(each) > 1 && slices.Contains(each, eachPlan) {
		d.fail(v, label, schema.Path{field.Name}, "the whole plan is judged apart from its parts", "give it a rule of its own")
	}
	return each
}

func (r *rule) judges(each string) bool { return slices.Contains(r.each, each) }

func (r *rule) readPatterns(label string, values map[string]cue.Value) {
	d, all := r.file, shape.All()
	var shapes shape.Set
	for _, each := range r.each {
		shapes = append(shapes, map[string]shape.Set{
			eachResource: all.Resource, eachAction: all.Action, eachUndo: all.Action,
			eachConnection: all.Connection, eachSecret: all.Secret, eachOutput: all.Output, eachPlan: all.Plan,
			eachAccess: all.Access, eachUsage: all.Usage,
		}[each]...)
	}
	compile := func(section string) *pattern.Pattern {
		v, given := values[section]
		if !given {
			return nil
		}
		report := func(problem schema.Problem) {
			problem.Address, problem.Path = label, slices.Concat(schema.Path{section}, problem.Path)
			d.problems = append(d.problems, problem)
		}
		compiled := pattern.Compile(v, pattern.Options{Every: section == "require", Source: d.sourceOf, Report: report})
		compiled.Check(shapes, report)
		return compiled
	}
	r.where = compile("where")
	if r.where != nil {
		shapes = r.where.Narrow(shapes)
		r.seesAbsent = r.where.Spells("state", schema.Absent)
	}
	r.require, r.forbid = compile("require"), compile("forbid")
	r.seesAbsent = r.seesAbsent || anyNames("state", r.require, r.forbid)
	r.seesUses = anyNames(shape.Uses, r.where, r.require, r.forbid)
	r.seesServer = anyNames(shape.Server, r.where, r.require, r.forbid)
	r.seesForeign = anyNames(shape.Foreign, r.where, r.require, r.forbid)
	r.seesClosed = anyNames(shape.Change, r.where, r.require, r.forbid)
	r.seesProtocol = anyNames("protocol", r.where, r.require, r.forbid)
}

func anyNames(field string, patterns ...*pattern.Pattern) bool {
	return slices.ContainsFunc(patterns, func(p *pattern.Pattern) bool { return p != nil && p.Names(field) })
}

// judge applies a rule's patterns to one subject. The outcome is Yes for a violation.
func (r *rule) judge(value schema.Props) (selected bool, outcome pattern.Outcome, evidence []pattern.Evidence) {
	applies, required, forbidden := pattern.Yes, pattern.Yes, pattern.No
	if r.where != nil {
		applies = r.where.Match(value)
		if applies == pattern.No {
			return false, pattern.No, nil
		}
	}
	if r.require != nil {
		required = r.require.Match(value)
	}
	if r.forbid != nil {
		forbidden = r.forbid.Match(value)
	}
	violated := required == pattern.No || forbidden == pattern.Yes
	switch {
	case required == pattern.Yes && forbidden == pattern.No && applies != pattern.Clash:
		return true, pattern.No, nil
	case violated && applies == pattern.Yes:
		return true, pattern.Yes, append(explain(r.require, value, pattern.No), explain(r.forbid, value, pattern.Yes)...)
	}
	outcome = max(applies, required, forbidden)
	if violated {
		return true, applies, explain(r.where, value, applies)
	}
	return true, outcome, slices.Concat(explain(r.where, value, outcome), explain(r.require, value, outcome), explain(r.forbid, value, outcome))
}

// explain returns a pattern's evidence if it has that outcome.
func explain(p *pattern.Pattern, value any, outcome pattern.Outcome) []pattern.Evidence {
	if p == nil || p.Match(value) != outcome {
		return nil
	}
	return p.Explain(value)
}
