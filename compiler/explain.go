package compiler

import (
	"cmp"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
)

// explain reports what keeps a value from being concrete, and whether anything does.
func (c *compilation) explain(value cue.Value) bool {
	problems := c.files.Problems(value.Validate(cue.Concrete(true)))
	for _, problem := range problems {
		c.problems = append(c.problems, c.place(problem))
	}
	return len(problems) > 0
}

// place gives one of CUE's problems its address and the user's own line.
func (c *compilation) place(problem schema.Problem) schema.Problem {
	whole := problem.Path
	var keys []string
	for len(problem.Path) >= 2 && problem.Path[0] == "resources" {
		keys, problem.Path = append(keys, problem.Path[1]), problem.Path[2:]
	}
	problem.Address = strings.Join(keys, "/")
	if problem.Source == "" {
		problem.Source = c.files.LocateIn(c.root, whole)
	}
	text := problem.Message
	switch {
	case c.explainGuard(&problem):
		return problem
	case strings.HasPrefix(text, "incomplete value"), strings.Contains(text, "required but not present"):
		problem.Message, problem.Hint = "has no value", "give it one"
		if wanted, ok := strings.CutPrefix(text, "incomplete value "); ok {
			problem.Hint += " that fits " + wanted
		}
		if owner := c.files.LocateIn(c.root, whole[:2*len(keys)]); owner != "" && len(problem.Path) > 0 && problem.Path[0] == "params" {
			problem.Source = owner
		}
	case strings.Contains(text, "conflicting values"), strings.Contains(text, "invalid value"):
		if own := c.files.LocateIn(c.root, whole); own != "" && strings.Contains(problem.Hint+",", " "+own+",") {
			problem.Hint = strings.TrimSuffix(strings.Replace(problem.Hint+",", " "+own+",", " "+problem.Source+",", 1), ",")
			problem.Source = own
		}
	}
	problem.Hint = cmp.Or(c.adviseOnReference(&problem), problem.Hint)
	return problem
}
