// Package ansible converts a playbook or a file of tasks.
package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
	"github.com/plan/plan/schema"
)

// A conversion is one pass over the playbook.
type conversion struct {
	draft.Request
	engine    *jinja.Engine
	spec      *draft.Spec
	resources *declare.Resources
	objects   declare.Index[*object]
	// finishing runs once every task is known.
	finishing []func()
	problems  schema.Problems

	// fixed holds the variables and loops that are written out, each with the place that needs that.
	fixed      map[string]input.Place
	parameters parameters
	// facts, and the variables that are included, are by the hosts of a play.
	facts, included map[string]variables
	// unread holds the files and folders of variables that have been named as left out.
	unread map[string]bool
	// doubt is why no more deletions are converted, or "".
	doubt string
}

// Convert implements the conversion. Each pass finds the variables and loops that cannot stay symbolic, and the next writes them out.
func Convert(request draft.Request) (*draft.Spec, error) {
	document, extra, err := load(request)
	if err != nil {
		return nil, err
	}
	fixed := map[string]input.Place{}
	for {
		c := newConversion(request, fixed)
		c.convert(document, extra)
		if err := cmp.Or(c.engine.Err(), unique(c.problems).Err()); err != nil {
			return nil, err
		}
		before := len(fixed)
		for _, name := range schema.SortedKeys(c.engine.Needed) {
			if source, canBeFixed := c.parameters.sources[name]; canBeFixed {
				fixed[source] = cmp.Or(fixed[source], c.engine.Needed[name])
			}
		}
		if len(fixed) == before {
			return c.finish(), nil
		}
	}
}

func unique(problems schema.Problems) schema.Problems {
	return slices.CompactFunc(problems.Sorted(), func(a, b schema.Problem) bool { return a.Error() == b.Error() })
}

func load(request draft.Request) (document *input.Node, extra []*input.Node, _ error) {
	document, err := input.Load(request.File)
	problems, _ := errors.AsType[schema.Problems](err) // it returns nothing else
	if err == nil && len(document.Items()) == 0 {
		at := input.Place{File: request.File}
		problems = append(problems, at.Problem("the file is neither a playbook nor a file of tasks", "name a file that holds a list of plays or of tasks"))
	}
	for _, file := range request.Values {
		values, err := input.Load(file)
		more, _ := errors.AsType[schema.Problems](err)
		problems, extra = append(problems, more...), append(extra, values)
		if isOther := !values.IsNull() && !values.IsMap(); isOther {
			problems = append(problems, values.At.Problem("the file does not hold variables", "give -e a file with a mapping, and decrypt it first if it is a vault"))
		}
	}
	return document, extra, problems.Err()
}

func newConversion(request draft.Request, fixed map[string]input.Place) *conversion {
	spec := draft.NewSpec(request)
	engine := &jinja.Engine{TrimBlocks: true, HidesNull: true, Spec: spec, MaxItems: request.MaxResources, Needed: map[string]input.Place{}}
	return &conversion{
		Request: request, engine: engine, spec: spec, resources: declare.NewResources(engine),
		fixed: maps.Clone(fixed), parameters: newParameters(), facts: map[string]variables{}, included: map[string]variables{}, unread: map[string]bool{},
	}
}

func (c *conversion) convert(document *input.Node, extra []*input.Node) {
	s := &scope{conversion: c, playbook: c.File, evaluating: map[*variable]bool{}}
	c.engine.Load = func(from input.Place, name string) (string, string, error) { return s.read(from, "templates", name) }
	for _, values := range extra {
		s.define(extraVariables, values)
	}
	if slices.ContainsFunc(document.Items(), isPlay) {
		s.plays(document)
		return
	}
	s.start("localhost")
	if folder := filepath.Dir(c.File); isTasksOfRole(folder) {
		s.enterRole(filepath.Join(folder, ".."), document.At)
	}
	s.tasks(document)
}

func (c *conversion) finish() *draft.Spec {
	for _, finish := range c.finishing {
		finish()
	}
	c.resources.Write(c.spec, c.Adopt)
	c.keepUsedParameters()
	for _, name := range schema.SortedKeys(c.fixed) {
		if !strings.HasPrefix(name, loopPrefix) {
			c.say("The variable %s is no parameter, since %s needs its value. To change it, convert again with -e.", name, c.fixed[name])
		}
	}
	return c.spec
}

func (c *conversion) say(format string, args ...any) {
	if step := fmt.Sprintf(format, args...); !slices.Contains(c.spec.Steps, step) {
		c.spec.Steps = append(c.spec.Steps, step)
	}
}

func (c *conversion) mistake(at input.Place, message, hint string) {
	c.problems = append(c.problems, at.Problem(message, hint))
}

// A scope is what a task sees. It is copied for what lies inside.
type scope struct {
	*conversion
	declare.Context
	levels     [levelCount]variables
	evaluating map[*variable]bool
	// playbook is the file of the play, and role the folder of the role, if any.
	playbook, role string
	depth          int
	// hosts are those of the play.
	hosts string
	// host is where the modules run, or "" for the machine that runs Ansible.
	host string
	// defaults and environments are the module_defaults and the environment of each level.
	defaults, environments []*input.Node
	// rolesRun holds the roles that the play has run without parameters, which Ansible runs once.
	rolesRun map[string]bool
}

func (s *scope) inner() *scope { return new(*s) }

// under returns the scope inside a clause.
func (s *scope) under(clause draft.Expr) *scope {
	inner := s.inner()
	inner.Clauses = append(slices.Clone(s.Clauses), clause)
	return inner
}
