// Package jinja evaluates Jinja templates as far as that can be done offline.
//
// gonja parses them, and has the filters and methods that need plain values. The evaluation is done here, since its values are
// those of a draft: a parameter stays an expression, a mapping keeps its order, and what is not known is a gap that spreads.
package jinja

import (
	"fmt"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

const (
	maxDepth = 500
	maxSteps = 5_000_000
	maxText  = 16 << 20

	maxSamples = 10_000
)

// An Engine evaluates the templates of one conversion, within limits that they share.
type Engine struct {
	// Load returns the file that a template names, and its text.
	Load func(from input.Place, name string) (file, text string, err error)
	// TrimBlocks drops the line end after a statement, as Ansible does.
	TrimBlocks bool
	// HidesNull writes nothing for a null, as Ansible does.
	HidesNull bool
	// Spec remembers the passwords that templates handle.
	Spec *draft.Spec
	// MaxItems limits a range.
	MaxItems int
	// Needed holds the parameters that cannot stay symbolic, by name, with the place that needs each one's value.
	Needed map[string]input.Place

	steps, depth int
	exceeded     schema.Problems
	parsed       map[source]*template
}

// Variables gives the value of a name that a template does not set itself.
type Variables func(name string, at input.Place) draft.Expr

// Err returns the limit that was exceeded, as [schema.Problems], or nil. From then on every value is a gap.
func (e *Engine) Err() error { return e.exceeded.Err() }

// Stop ends the evaluation with an error.
func (e *Engine) Stop(at input.Place, message, hint string) draft.Gap {
	if e.exceeded == nil {
		e.exceeded = schema.Problems{at.Problem(message, hint)}
	}
	return draft.Gap{At: at, Why: message}
}

// Step counts one piece of work, and reports whether it may be done.
func (e *Engine) Step(at input.Place) bool {
	e.steps++
	if e.steps > maxSteps {
		e.Stop(at, fmt.Sprintf("the templates take more than %d steps", maxSteps), "look for loops inside loops, or convert a part at a time")
	}
	if e.depth > maxDepth {
		e.Stop(at, fmt.Sprintf("the templates nest more than %d deep", maxDepth), "look for a variable, a macro or a file that leads back to itself")
	}
	return e.exceeded == nil
}

// Need asks for the values of the parameters in some expressions, and returns the gap that stands in meanwhile.
// The caller converts once more, with the values of [Engine.Needed] written out.
func (e *Engine) Need(at input.Place, values ...draft.Expr) draft.Gap {
	if gap := draft.GapIn(values...); gap != nil {
		return *gap
	}
	why := "it computes with a value that is not known before the spec is applied"
	for _, p := range Parameters(values...) {
		_, isNeeded := e.Needed[p.Name]
		switch {
		case p.Secret:
			why = "it computes with the secret " + p.Name
		case p.Default == nil:
			why = "it needs the value of " + p.Name + ": give that with -e"
		case !isNeeded:
			e.Needed[p.Name] = at
		}
	}
	return draft.Gap{At: at, Why: why}
}

// Value evaluates a text of a playbook. One that is a single expression keeps its type.
func (e *Engine) Value(text string, at input.Place, variables Variables) draft.Expr {
	s := e.newScope(at, variables, true)
	t := e.parse(source{text, true})
	if t.err != nil {
		return t.gap(s.at)
	}
	if only := t.onlyExpression(); only != nil {
		return s.eval(only)
	}
	return draft.Map(s.capture(t.nodes), func(text draft.Expr) draft.Expr { // Ansible reads these two back
		if word, _ := text.(draft.Text); word == "True" || word == "False" {
			return draft.Bool(word == "True")
		}
		return text
	})
}

// Condition evaluates an expression without braces to a truth. In the old form, with braces, what those give is the expression.
func (e *Engine) Condition(text string, at input.Place, variables Variables) draft.Expr {
	if HasJinja(text) {
		value := e.Value(text, at, variables)
		inner, isKnown := value.(draft.Text)
		if draft.TypeOf(value) != draft.TextType {
			return e.Truth(at, value)
		} else if !isKnown {
			return e.Need(at, value)
		}
		text = string(inner)
	}
	t := e.parse(source{"{{ " + text + " }}", true})
	switch {
	case t.err != nil:
		return t.gap(at)
	case t.onlyExpression() == nil:
		return draft.Gapf(at, "a condition is one expression")
	}
	return e.newScope(at, variables, true).condition(t.onlyExpression())
}

// HasJinja reports whether a text is a template.
func HasJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// A Piece is a part of what a template writes.
type Piece struct {
	Value draft.Expr
	At    input.Place
	// IsVerbatim says that the lines of the value are those of the file.
	IsVerbatim bool
}

// Render evaluates a file. Its error is [schema.Problems].
func (e *Engine) Render(file, text string, variables Variables) ([]Piece, error) {
	t := e.parse(source{text: text})
	if t.err != nil {
		gap := t.gap(input.Place{File: file, Line: t.line})
		return nil, schema.Problems{gap.At.Problem(gap.Why, "correct the template, or write that part more simply")}
	}
	s := e.newScope(input.Place{File: file, Line: 1}, variables, false)
	s.run(t.nodes)
	return *s.written, e.Err()
}

// Join returns the text that some pieces make.
func (e *Engine) Join(at input.Place, pieces []Piece) draft.Expr {
	parts := make([]draft.Expr, len(pieces))
	for i, piece := range pieces {
		parts[i] = piece.Value
	}
	return e.concat(at, parts...)
}

// A scope holds the names that a template, a macro or a turn of a loop sets.
type scope struct {
	*Engine
	outer     *scope
	names     map[string]draft.Expr
	variables Variables
	written   *[]Piece
	// at follows the evaluation through a file. In a text of a playbook, which isInline, it stays.
	at       input.Place
	isInline bool
}

func (e *Engine) newScope(at input.Place, variables Variables, isInline bool) *scope {
	return &scope{Engine: e, names: map[string]draft.Expr{}, variables: variables, written: new([]Piece), at: at, isInline: isInline}
}

func (s *scope) inner() *scope {
	inner := *s
	inner.outer, inner.names = s, map[string]draft.Expr{}
	return &inner
}

func (s *scope) moveTo(line int) {
	if !s.isInline {
		s.at.Line = line
	}
}

func (s *scope) gapf(format string, args ...any) draft.Gap { return draft.Gapf(s.at, format, args...) }

// own returns a name that the template has set.
func (s *scope) own(name string) (value draft.Expr, isSet bool) {
	for in := s; in != nil && !isSet; in = in.outer {
		value, isSet = in.names[name]
	}
	return value, isSet
}

func (s *scope) lookUp(name string) draft.Expr {
	if value, isSet := s.own(name); isSet || name == "none" {
		return value
	}
	return s.variables(name, s.at)
}

// builtIn returns one of Jinja's functions, or nil. Where it is not called, its name is a variable like any other.
func (s *scope) builtIn(name string) function {
	switch _, isSet := s.own(name); {
	case isSet:
	case name == "range":
		return s.Range
	case name == "dict" || name == "namespace":
		return func(c Call) draft.Expr {
			base := draft.First(c.Arg(0, ""), &draft.Struct{})
			if _, isWritten := base.(*draft.Struct); !isWritten {
				return s.Unfit(c.At, "a mapping", base)
			}
			return Merge(base, c.Named, false)
		}
	}
	return nil
}
