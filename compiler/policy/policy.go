// Package policy reviews a plan against rules written in CUE. It fails closed:
// a rule that is broken, or that could never match, is an error and not a pass.
// It reads the policy's and the waivers' own files and nothing else.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"github.com/plan/plan/compiler/internal/caps"
	"github.com/plan/plan/compiler/policy/internal/reads"
	"github.com/plan/plan/schema"
)

// Baseline names the built-in policy, in place of a path.
const Baseline = "builtin:baseline"

// A Policy is a set of rules and their waivers. Neither it nor its verdicts are safe for concurrent use.
type Policy struct {
	rules    []*rule // by name
	waivers  []*Waiver
	caps     caps.Caps
	realPath func(string) string
}

// Options steer [Load]. The zero value is ready to use.
type Options struct {
	// Waivers are the paths of files of waivers.
	Waivers []string
	// MaxTime, and MaxMemory in bytes held by the whole process, cap the loading and each
	// review or recheck; zero is no cap. CUE's evaluator cannot be interrupted, so past
	// a cap the call returns while it still runs: the program should then exit.
	MaxTime   time.Duration
	MaxMemory uint64
	// RealPath returns where the relative path of a secret's file leads once links are followed.
	// It is for a review in the folder where the plan is about to run, and may be nil.
	RealPath func(string) string
}

// Load reads policies, each a file, a folder or [Baseline].
// Its error is [schema.Problems] and holds every mistake that could be found.
func Load(paths []string, options Options) (*Policy, error) {
	p := Policy{caps: caps.Caps{Time: options.MaxTime, Memory: options.MaxMemory, Noun: "policy", Flags: "--policy-max-"}}
	p.realPath = options.RealPath
	return caps.Run(p.caps, func() (*Policy, error) { return p.read(paths, options.Waivers) })
}

func (p *Policy) read(policies, waivers []string) (*Policy, error) {
	var problems schema.Problems
	if len(policies) == 0 {
		problems = append(problems, schema.Problem{Message: "no policy was named"})
	}
	for i, path := range policies {
		if !slices.Contains(policies[:i], path) {
			problems = append(problems, readDocument(path, "policy", isPolicy, func(d *document) { p.rules = append(p.rules, d.readRules()...) })...)
		}
	}
	for i, path := range waivers {
		if !slices.Contains(waivers[:i], path) {
			problems = append(problems, readDocument(path, "waivers", isWaivers, func(d *document) { p.waivers = append(p.waivers, d.readWaivers()...) })...)
		}
	}
	slices.SortStableFunc(p.rules, func(a, b *rule) int { return cmp.Compare(a.name, b.name) })
	for i := 1; i < len(p.rules); i++ {
		if first, second := p.rules[i-1], p.rules[i]; first.name == second.name {
			problems = append(problems, schema.Problem{
				Source: second.source, Address: fmt.Sprintf("rule %q", second.name),
				Message: "another policy has a rule of this name, at " + first.source, Hint: "rename one: waivers go by the name",
			})
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

// Rules returns the names of the rules, sorted.
func (p *Policy) Rules() []string {
	names := make([]string, len(p.rules))
	for i, r := range p.rules {
		names[i] = r.name
	}
	return names
}

// isPolicy takes each file of a folder that is not plainly something else, so that one which says "rule:" is not passed over.
func isPolicy(fields []string) bool {
	return slices.Contains(fields, reads.RulesField) ||
		!slices.ContainsFunc(fields, func(name string) bool { return name == waiversField || name == "resources" || name == "format" })
}

func isWaivers(fields []string) bool { return slices.Contains(fields, waiversField) }

func (d *document) readRules() (rules []*rule) {
	index := reads.NewIndex(d.syntax)
	for _, field := range index.Plan {
		_, plainLabel := field.Label.(*ast.Ident)
		value, isIdent := field.Value.(*ast.Ident)
		takesAnything := isIdent && value.Name == "_"
		if !takesAnything || !plainLabel || field.Alias != nil {
			d.problems = append(d.problems, schema.Problem{Source: d.source(field.Pos()), Message: "the field plan receives the plan under review", Hint: "write just plan: _"})
			return nil
		}
	}
	top := d.readTop(reads.RulesField, reads.PlanField)
	if !top.Exists() {
		return nil
	}
	fields, ok := d.fieldsOf(top, "", schema.Path{reads.RulesField})
	for _, field := range fields {
		rules = append(rules, d.readRule(field.name, field.value, index))
	}
	if ok && len(rules) == 0 {
		d.fail(top, "", nil, "the policy has no rules, so it would pass every plan", "add a rule, or leave this policy out")
	}
	return rules
}

// readTop returns the top-level field that the document is for, and refuses any but the optional ones.
func (d *document) readTop(wanted string, optional ...string) (value cue.Value) {
	fields, ok := d.fieldsOf(d.root, "", nil)
	for _, field := range fields {
		switch {
		case field.name == wanted:
			value = field.value
		case field.name == waiversField:
			d.fail(field.value, "", schema.Path{field.name}, "waivers are not part of a policy", "put them in a file of their own, with no package clause, and pass it with --waivers")
		case !slices.Contains(optional, field.name):
			hint := fmt.Sprintf("the file holds %s; a helper's name starts with _ or #", wanted)
			if schema.NearMiss(field.name, []string{wanted}) != "" {
				hint = schema.DidYouMean(wanted)
			}
			d.fail(field.value, "", schema.Path{field.name}, "unknown field", hint)
		}
	}
	if ok && !value.Exists() && len(d.problems) == 0 {
		d.problems = append(d.problems, schema.Problem{Source: d.path, Message: "there are no " + wanted + " in it", Hint: "they go in the top-level field " + wanted})
	}
	return value
}
