package jinja

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nikolalohinski/gonja/v2/nodes"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

func (s *scope) eval(node nodes.Node) draft.Expr {
	s.depth++
	defer func() { s.depth-- }()
	if !s.Step(s.at) {
		return s.gapf("a limit was exceeded")
	}
	return unlessSpoilt(s.evalNode(node))
}

func (s *scope) evalNode(node nodes.Node) draft.Expr {
	switch node := node.(type) {
	case *nodes.None:
		return nil
	case *nodes.String:
		return draft.Text(node.Val)
	case *nodes.Integer:
		return draft.Int(node.Val)
	case *nodes.Float:
		return draft.Scalar(node.Val)
	case *nodes.Bool:
		return draft.Bool(node.Val)
	case *nodes.Name:
		s.moveTo(node.Name.Line)
		return s.lookUp(node.Name.Val)
	case *nodes.List:
		return draft.ListOf(s.evalAll(node.Val)...)
	case *nodes.Dict:
		return s.mapping(node)
	case *nodes.GetAttribute:
		if node.Attribute == "" {
			return s.Select(s.at, s.eval(node.Node), draft.Int(node.Index))
		}
		from := s.eval(node.Node)
		return s.Select(s.at, from, draft.Text(node.Attribute))
	case *nodes.GetItem:
		from, key := s.eval(node.Node), s.eval(node.Arg)
		return s.Select(s.at, from, key)
	case *nodes.GetSlice:
		return s.slice(node)
	case *nodes.Call:
		return s.call(node)
	case *nodes.FilteredExpression:
		value := s.eval(node.Expression)
		for _, filter := range node.Filters {
			value = s.filter(filter.Name, value, s.arguments(filter.Args, filter.Kwargs))
		}
		return value
	case *nodes.TestExpression:
		if whole, isBinary := node.Expression.(*nodes.BinaryExpression); isBinary { // in Jinja a test binds tighter than in gonja
			return s.eval(&nodes.BinaryExpression{Left: whole.Left, Operator: whole.Operator, Right: &nodes.TestExpression{Expression: whole.Right, Test: node.Test}})
		}
		return s.test(node.Test.Name, s.eval(node.Expression), s.evalAll(node.Test.Args))
	case *nodes.Negation:
		return not(s.condition(node.Term))
	case *nodes.UnaryExpression:
		return s.operate(node.Operator.Val, draft.Int(0), s.eval(node.Term))
	case *nodes.BinaryExpression:
		return s.binary(node)
	}
	return s.gapf("the Jinja cannot be read: a value is missing")
}

func (s *scope) evalAll(all []nodes.Expression) (values []draft.Expr) {
	for _, node := range all {
		values = append(values, s.eval(node))
	}
	return values
}

func (s *scope) arguments(args []nodes.Expression, named map[string]nodes.Expression) Call {
	c := Call{At: s.at, Args: s.evalAll(args), Named: &draft.Struct{}}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		c.Named.Append(Field(name, s.eval(named[name])))
	}
	return c
}

func (s *scope) mapping(node *nodes.Dict) draft.Expr {
	fields := &draft.Struct{}
	for _, pair := range node.Pairs {
		key := s.text(s.at, s.eval(pair.Key))
		name, isKnown := key.(draft.Text)
		if !isKnown {
			return s.Need(s.at, key)
		}
		put(fields, string(name), s.eval(pair.Value))
	}
	return fields
}

func put(fields *draft.Struct, key string, value draft.Expr) {
	if earlier := fields.Find(key); earlier != nil {
		earlier.Value = value
		return
	}
	fields.Append(Field(key, value))
}

func (s *scope) call(node *nodes.Call) draft.Expr {
	switch name := nameOf(node.Func); {
	case name == group && len(node.Args) == 1:
		return s.eval(node.Args[0])
	case name == group || name == tuple:
		return draft.ListOf(s.evalAll(node.Args)...)
	case s.builtIn(name) != nil:
		return s.builtIn(name)(s.arguments(node.Args, node.Kwargs))
	}
	var callee draft.Expr
	if method, isMethod := node.Func.(*nodes.GetAttribute); isMethod {
		receiver := s.eval(method.Node)
		if _, hasMembers := as[object](receiver); !hasMembers {
			return s.method(defined(receiver), method.Attribute, s.arguments(node.Args, node.Kwargs))
		}
		callee = s.Select(s.at, receiver, draft.Text(method.Attribute))
	} else {
		callee = s.eval(node.Func)
	}
	f, isFunction := as[function](callee)
	if !isFunction {
		return s.Unfit(s.at, "a function", callee)
	}
	return f(s.arguments(node.Args, node.Kwargs))
}

func whole(e draft.Expr) (int, bool) {
	number, _ := e.(draft.Number)
	n, err := strconv.Atoi(string(number))
	return n, err == nil
}

// Select returns a member of a mapping or an item of a list.
func (e *Engine) Select(at input.Place, from, key draft.Expr) draft.Expr {
	from, key = unlessSpoilt(from), defined(key)
	name, isKnown := draft.Join(key).(draft.Text)
	if !isKnown {
		return e.lookUpInTable(at, from, key)
	}
	if member, hasMembers := as[object](from); hasMembers {
		return member(string(name), at)
	}
	if values, isSymbol := as[samples](defined(from)); isSymbol {
		return e.selectSymbol(at, from, values, key)
	}
	missing := Undefined(draft.Gapf(at, "there is no key or item %s", name))
	switch from := from.(type) {
	case *draft.Struct:
		if entry := from.Find(string(name)); entry != nil {
			return unlessSpoilt(entry.Value)
		}
	case *draft.List:
		if i, isIndex := whole(key); isIndex && i >= -len(from.Entries) && i < len(from.Entries) {
			return unlessSpoilt(from.Entries[(i+len(from.Entries))%len(from.Entries)].Value)
		}
	case draft.Text:
		if _, isIndex := whole(key); isIndex {
			return e.Select(at, characters(from), key)
		}
	case nil, draft.Number, draft.Bool:
	default:
		if _, isOptional := as[Optional](from); isOptional && draft.GapIn(from) != nil {
			return from // what is inside an undefined value is undefined
		}
		return e.Need(at, from)
	}
	return missing
}

// selectSymbol keeps a member of a parameter or of a loop's item symbolic.
func (e *Engine) selectSymbol(at input.Place, from draft.Expr, values []draft.Expr, key draft.Expr) draft.Expr {
	name, isName := key.(draft.Text)
	index, isIndex := whole(key)
	var code draft.Code
	switch {
	case isName && draft.TypeOf(from) == draft.StructType:
		code = draft.Select(draft.AnyType, Plain(from), string(name))
	case isIndex && index >= 0 && draft.TypeOf(from) == draft.ListType:
		code = draft.Codef(draft.AnyType, "%s[%s]", Plain(from), key)
	default:
		return e.Need(at, from)
	}
	return e.member(at, code, values, []draft.Expr{key})
}

// lookUpInTable keeps the member of a mapping symbolic whose key is a parameter or a loop's item.
func (e *Engine) lookUpInTable(at input.Place, table, key draft.Expr) draft.Expr {
	tables, keys := Samples(table), Samples(key)
	isTable := draft.TypeOf(table) == draft.StructType && len(tables) == 1 && len(entriesOf(tables[0])) > 0 && IsKnown(tables[0])
	if !isTable || draft.TypeOf(key) != draft.TextType || len(Parameters(key)) == 0 {
		return e.Need(at, key)
	}
	if len(keys) == 0 {
		keys = []draft.Expr{draft.Text(entriesOf(tables[0])[0].Key)}
		draft.Suppose(Plain(key), keys[0])
	}
	return e.member(at, draft.Codef(draft.AnyType, "%s[%s]", Plain(table), Plain(key)), tables, keys)
}

// member returns the code for a member, which may be undefined. By default that is one of some keys of one of some values.
func (e *Engine) member(at input.Place, code draft.Code, values, keys []draft.Expr) draft.Expr {
	var members []draft.Expr
	for _, value := range values {
		for _, key := range keys {
			if member := e.Select(at, value, key); draft.GapIn(member) == nil {
				members = append(members, member)
			}
		}
	}
	if slices.Contains(members, nil) { // CUE has no use for a null
		return e.Need(at, code)
	}
	return draft.Handle{Value: Symbol(code, members...), Of: Optional{
		Exists: func() draft.Expr { return draft.Codef(draft.BoolType, "%s "+existence, code) },
		Or: func(fallback draft.Expr) draft.Expr {
			if fallback == nil {
				return draft.If(draft.Codef(draft.BoolType, "%s "+existence, code), Symbol(code, members...), nil)
			}
			return Symbol(draft.Codef(draft.AnyType, "(*%s | %s)", code, draft.Grouped(Plain(fallback))), append(slices.Clone(members), fallback)...)
		},
	}}
}

const existence = "!= _|_"

func characters(text draft.Text) *draft.List {
	list := &draft.List{}
	for _, c := range text {
		list.Entries = append(list.Entries, &draft.Entry{Value: draft.Text(c)})
	}
	return list
}

func (s *scope) slice(node *nodes.GetSlice) draft.Expr {
	if node.Step != nil {
		return s.gapf("a slice with a step is not converted")
	}
	from := s.eval(node.Node)
	text, isText := from.(draft.Text)
	if isText {
		from = characters(text)
	}
	items, gap := s.Items(s.at, from)
	if gap != nil {
		return *gap
	}
	bounds := []int{0, len(items)}
	for i, bound := range []nodes.Node{node.Start, node.End} {
		if bound == nil {
			continue
		}
		value := s.eval(bound)
		n, isWhole := whole(value)
		if !isWhole {
			return s.Unfit(s.at, "a whole number", value)
		} else if n < 0 {
			n += len(items)
		}
		bounds[i] = min(max(n, 0), len(items))
	}
	items = items[bounds[0]:max(bounds[0], bounds[1])]
	if isText {
		return s.concat(s.at, items...)
	}
	return draft.ListOf(items...)
}

// Range is Python's.
func (e *Engine) Range(c Call) draft.Expr {
	args := slices.Clone(c.Args)
	if len(args) == 1 {
		args = slices.Insert(args, 0, draft.Expr(draft.Int(0)))
	}
	if len(args) == 2 {
		args = append(args, draft.Int(1))
	}
	if len(args) != 3 || draft.Same(args[2], draft.Int(0)) {
		return draft.Gapf(c.At, "a range takes one to three numbers, and a step that is not 0")
	}
	var bounds []int
	for i, arg := range args {
		if args[i] = Plain(arg); draft.TypeOf(arg) != draft.NumberType {
			return e.Unfit(c.At, "a number", arg)
		}
		if n, isWhole := whole(draft.First(Samples(arg)...)); isWhole {
			bounds = append(bounds, n)
		}
	}
	code := draft.Codef(draft.ListType, "list.Range(%s, %s, %s)", args...)
	switch {
	case len(bounds) < len(args) && IsKnown(args...):
		return draft.Gapf(c.At, "a range takes whole numbers")
	case len(bounds) < len(args):
		return Symbol(code, draft.ListOf(draft.Int(0)))
	}
	var items []draft.Expr
	for n := bounds[0]; bounds[2] > 0 && n < bounds[1] || bounds[2] < 0 && n > bounds[1]; n += bounds[2] {
		if len(items) == e.MaxItems {
			return e.Stop(c.At, "a range has more than "+strconv.Itoa(e.MaxItems)+" items", "make it shorter, or raise --max-resources")
		}
		items = append(items, draft.Int(n))
	}
	e.steps += len(items)
	if !IsKnown(args...) {
		return Symbol(code, draft.ListOf(items...))
	}
	return draft.ListOf(items...)
}
