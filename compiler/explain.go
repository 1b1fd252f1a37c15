package compiler

import (
	"cmp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// pathOf returns the path from the top level to a field of what lies at an address.
func pathOf(address string, field schema.Path) schema.Path {
	if path, err := schema.ParsePath(address); err == nil && len(path) == 2 && path[0] == "connections" {
		return slices.Concat(path, field)
	}
	var path schema.Path
	for key := range strings.SplitSeq(address, "/") {
		if address != "" {
			path = append(path, "resources", key)
		}
	}
	return append(path, field...)
}

// addressIn is the inverse of [pathOf], for resources.
func addressIn(path schema.Path) (address string, field schema.Path) {
	var keys []string
	for len(path) >= 2 && path[0] == "resources" {
		keys, path = append(keys, path[1]), path[2:]
	}
	return strings.Join(keys, "/"), path
}

// mistakesIn returns what keeps the value at a field of an address from being concrete.
func (c *compilation) mistakesIn(value cue.Value, address string, field schema.Path) schema.Problems {
	err := value.Validate(cue.Concrete(true))
	if err == nil {
		err = value.Err()
	}
	if err != nil && c.spec.independent != nil {
		// The whole spec will explain it; see [evaluator.independentMembers] for why a part cannot.
		c.spec.failed.Store(true)
		return nil
	}
	if err != nil && value.Kind() == cue.StructKind {
		var problems schema.Problems
		for key, member := range source.Members(value) {
			problems = append(problems, c.mistakesIn(member, address, slices.Concat(field, schema.Path{key}))...)
		}
		if len(problems) > 0 {
			return problems
		}
	}
	at := pathOf(address, field)
	problems := c.files.Problems(err)
	for i := range problems {
		problem := &problems[i]
		// CUE names the template or the helper where a shared value stands. A resource's
		// own mistake, which also spoils all that refers to it, stays with that resource.
		owner, _ := addressIn(problem.Path)
		inAnotherResource := owner != "" && owner != address
		if !inAnotherResource && !problem.Path.HasPrefix(at) {
			problem.Path = at
		}
		c.reword(problem)
		problem.Address, problem.Path = addressIn(problem.Path)
	}
	return problems
}

// explain reports the mistakes in a value, and whether there are any.
func (c *compilation) explain(value cue.Value, address string, field schema.Path) bool {
	problems := c.mistakesIn(value, address, field)
	c.problems = append(c.problems, problems...)
	return len(problems) > 0
}

// explainRest reports what is wrong with a struct whose members were read one
// by one since there were that many problems: a condition that cannot be
// decided, which would leave members out, or a mistake in a helper.
func (c *compilation) explainRest(value cue.Value, address string, field schema.Path, since int) bool {
	if value.Err() == nil {
		return false
	}
	problems := c.mistakesIn(value, address, field)
	if c.failedSince(since) {
		problems = slices.DeleteFunc(problems, func(p schema.Problem) bool {
			return p.Address != address || !slices.Equal(p.Path, field) ||
				slices.ContainsFunc(c.problems[since:], func(q schema.Problem) bool { return q.Message == p.Message })
		})
	}
	c.problems = append(c.problems, problems...)
	return len(problems) > 0
}

// reword puts one of CUE's problems in the spec's terms, at the user's own line.
func (c *compilation) reword(problem *schema.Problem) {
	if c.explainGuard(problem) {
		return
	}
	own := func() string { return c.files.LocateIn(c.root, problem.Path) }
	switch text := problem.Message; {
	case strings.HasPrefix(text, "incomplete value"), strings.Contains(text, "required but not present"):
		problem.Message, problem.Hint = "has no value", "give it one"
		if wanted, ok := strings.CutPrefix(text, "incomplete value "); ok && wanted != "_" {
			problem.Hint += " that fits " + wanted
		}
		// The value belongs where the template is used.
		address, field := addressIn(problem.Path)
		isParameter := len(field) > 0 && field[0] == "params"
		if isParameter || strings.Contains(text, "required") {
			problem.Source = cmp.Or(c.files.LocateIn(c.root, pathOf(address, nil)), problem.Source)
		}
	case strings.Contains(text, "conflicting values"), strings.Contains(text, "invalid value"):
		if i := slices.Index(problem.Related, own()); i >= 0 {
			problem.Source, problem.Related[i] = problem.Related[i], problem.Source
		}
	}
	if problem.Source == "" {
		problem.Source = own()
	}
	problem.Hint = cmp.Or(adviseOnReference(problem), problem.Hint)
}
