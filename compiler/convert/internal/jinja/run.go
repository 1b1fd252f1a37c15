package jinja

import (
	"errors"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/nodes"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

func (s *scope) run(body []nodes.Node) {
	s.depth++
	defer func() { s.depth-- }()
	for _, node := range body {
		if !s.Step(s.at) {
			return
		}
		switch node := node.(type) {
		case *nodes.Data:
			text, line := verbatim(node)
			s.moveTo(line)
			*s.written = append(*s.written, Piece{draft.Text(text), s.at, true})
		case *nodes.Output:
			s.moveTo(node.Start.Line)
			value := s.eval(node.Expression)
			if value != nil || !s.HidesNull {
				s.write(s.text(s.at, value))
			}
		case *nodes.ControlStructureBlock:
			s.moveTo(node.Location.Line)
			s.execute(node.ControlStructure.(*statement))
		}
	}
}

func (s *scope) write(value draft.Expr) {
	*s.written = append(*s.written, Piece{Value: value, At: s.at})
}

// capture returns what a body writes.
func (s *scope) capture(body []nodes.Node) draft.Expr {
	inner := s.inner()
	inner.written = new([]Piece)
	inner.run(body)
	return s.Join(s.at, *inner.written)
}

func (s *scope) execute(st *statement) {
	switch st.word {
	case "if":
		s.branch(st, 0)
	case "for":
		s.loop(st)
	case "raw":
		s.run(st.bodies[0])
	case "do":
		s.do(st)
	case "set":
		s.set(st)
	case "macro":
		s.names[st.names[0]] = Callable(st.names[0], func(c Call) draft.Expr { return s.expand(st, c) })
	case "include", "import", "from":
		s.use(st)
	case "load_yaml", "load_json", "load_text":
		s.assign(st.names, s.decode(st.word, s.at.File, s.capture(st.bodies[0])))
	default:
		s.assign(st.names, s.importData(st))
	}
}

// do allows for a function that is not known having changed what it was given.
func (s *scope) do(st *statement) {
	gap, isUnknown := s.eval(st.values[0]).(draft.Gap)
	if isUnknown {
		s.spoilArgument(st.values[0], gap)
	}
}

func (s *scope) branch(st *statement, i int) {
	if i >= len(st.values) {
		s.run(slices.Concat(st.bodies[i:]...))
		return
	}
	condition := s.condition(st.values[i])
	holds, isKnown := condition.(draft.Bool)
	switch {
	case isKnown && bool(holds):
		s.run(st.bodies[i])
	case isKnown:
		s.branch(st, i+1)
	case draft.GapIn(condition) != nil || setsSomething(st.bodies[i:]):
		s.skip(st.bodies[i:], s.Need(s.at, condition))
	default:
		rest := s.inner()
		rest.written = new([]Piece)
		rest.branch(st, i+1)
		s.write(s.choose(condition, s.capture(st.bodies[i]), s.Join(s.at, *rest.written)))
	}
}

func (s *scope) loop(st *statement) {
	over, filter := st.values[0], nodes.Expression(nil)
	if then, condition, otherwise := splitConditional(over); condition != nil && otherwise == nil {
		over, filter = then, condition
	}
	all, gap := s.Items(s.at, s.eval(over))
	var items []draft.Expr
	for _, item := range all {
		turn, passes := s.inner(), draft.Expr(draft.Bool(true))
		if filter != nil {
			turn.assign(st.names, item)
			passes = turn.condition(filter)
		}
		if holds, isKnown := passes.(draft.Bool); !isKnown {
			gap = new(s.Need(s.at, passes))
		} else if holds {
			items = append(items, item)
		}
	}
	if gap != nil {
		s.inner().skip(st.bodies, *gap)
		return
	}
	for i, item := range items {
		if !s.Step(s.at) {
			return
		}
		turn := s.inner()
		turn.assign(st.names, item)
		turn.names["loop"] = Members("loop", func(key string, at input.Place) draft.Expr { return loopState(key, at, i, len(items)) })
		turn.run(st.bodies[0])
	}
	if len(items) == 0 {
		s.run(slices.Concat(st.bodies[1:]...))
	}
}

func loopState(key string, at input.Place, i, length int) draft.Expr {
	return draft.First(map[string]draft.Expr{
		"index": draft.Int(i + 1), "index0": draft.Int(i), "revindex": draft.Int(length - i), "revindex0": draft.Int(length - i - 1),
		"first": draft.Bool(i == 0), "last": draft.Bool(i == length-1), "length": draft.Int(length),
	}[key], draft.Gapf(at, "loop.%s is not converted", key))
}

func (s *scope) set(st *statement) {
	var value draft.Expr
	if len(st.values) > 0 {
		value = s.eval(st.values[0])
	} else {
		value = s.capture(st.bodies[0])
	}
	if st.target == nil {
		s.assign(st.names, value)
		return
	}
	s.change(s.eval(st.target.Node), "update", Call{At: s.at, Named: &draft.Struct{Entries: []*draft.Entry{Field(st.target.Attribute, value)}}})
}

// assign unpacks a value for several names.
func (s *scope) assign(names []string, value draft.Expr) {
	value = s.Bounded(s.at, value, nil)
	if len(names) == 1 {
		s.names[names[0]] = value
		s.Spec.Remember(names[0], value)
		return
	}
	for i, name := range names {
		s.names[name] = s.Select(s.at, value, draft.Int(i))
	}
}

func (s *scope) expand(macro *statement, c Call) draft.Expr {
	inner := s.inner()
	for i, name := range macro.sources {
		switch {
		case c.Has(i, name):
			inner.names[name] = c.Arg(i, name)
		case macro.values[i] != nil:
			inner.names[name] = inner.eval(macro.values[i])
		default:
			inner.names[name] = Undefined(draft.Gapf(c.At, "%s is called without %s", macro.names[0], name))
		}
	}
	return inner.capture(macro.bodies[0])
}

func (s *scope) load(st *statement) (file, text string, gap *draft.Gap) {
	named := s.eval(st.values[0])
	name, isKnown := named.(draft.Text)
	if !isKnown {
		return "", "", new(s.Need(s.at, named))
	}
	file, text, err := s.Load(s.at, string(name))
	if err != nil {
		return "", "", new(s.gapf("%s", err))
	}
	return file, text, nil
}

// open returns the body of the file that a statement names, and a scope to run that in.
func (s *scope) open(st *statement) (*scope, []nodes.Node, *draft.Gap) {
	file, text, gap := s.load(st)
	if gap != nil {
		return nil, nil, gap
	}
	t := s.parse(source{text: text})
	if t.err != nil {
		return nil, nil, new(t.gap(input.Place{File: file, Line: t.line}))
	}
	inner := s.inner()
	inner.at, inner.isInline = input.Place{File: file, Line: 1}, false
	return inner, t.nodes, nil
}

// use runs another template, for what it writes or for the names that it sets.
func (s *scope) use(st *statement) {
	inner, body, gap := s.open(st)
	switch {
	case gap != nil && st.word == "include":
		s.write(*gap)
		return
	case gap != nil:
		for _, name := range st.names {
			s.names[name] = *gap
		}
		return
	case st.word == "include":
		inner.run(body)
		return
	}
	inner.written = new([]Piece)
	inner.run(body)
	exported := func(name string, at input.Place) draft.Expr {
		if value, isSet := inner.names[name]; isSet {
			return value
		}
		return Undefined(draft.Gapf(at, "%s does not set %s", inner.at.File, name))
	}
	for i, name := range st.sources {
		s.names[st.names[i]] = exported(name, s.at)
	}
	if st.word == "import" {
		s.names[st.names[0]] = Members(st.names[0], exported)
	}
}

func (s *scope) importData(st *statement) draft.Expr {
	inner, body, gap := s.open(st)
	if gap != nil {
		return *gap
	}
	return s.decode(st.word, inner.at.File, inner.capture(body))
}

// decode reads a text in the format that a word ends with.
func (s *scope) decode(word, file string, text draft.Expr) draft.Expr {
	if strings.HasSuffix(word, "_text") {
		return text
	}
	if len(Parameters(text)) > 0 {
		return s.Need(s.at, text)
	}
	document, err := Parse(file, []Piece{{Value: text, At: s.at}})
	if problems, hasMistakes := errors.AsType[schema.Problems](err); hasMistakes {
		return s.gapf("the data is not YAML: %s", problems[0].Message)
	}
	return document.Data()
}
