package ansible

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// loopPrefix starts the name under which a loop can be asked to be written out, as a variable can.
const loopPrefix = "the loop at "

// A loop has its list, and for with_sequence the format of each number.
type loop struct {
	at           input.Place
	over, format draft.Expr
	// item and index are the names of its variables. index may be "".
	item, index string
}

func (s *scope) loopOf(t *task) *loop {
	i := slices.IndexFunc(t.Pairs(), func(pair input.Pair) bool { return pair.Key == "loop" || strings.HasPrefix(pair.Key, "with_") })
	if i < 0 {
		return nil
	}
	written, control := t.Pairs()[i], t.Get("loop_control")
	l := &loop{at: written.At, item: cmp.Or(control.Get("loop_var").Text(), "item"), index: control.Get("index_var").Text()}
	c := jinja.Call{At: l.at}
	switch written.Key {
	case "loop", "with_list":
		l.over = s.value(written.Value)
	case "with_items":
		l.over = s.value(written.Value)
		if draft.TypeOf(l.over) == draft.TextType && jinja.IsKnown(l.over) {
			l.over = draft.ListOf(l.over)
		}
		l.over = s.engine.Flatten(c, l.over, 1)
	case "with_dict":
		l.over = s.engine.Pairs(c, s.value(written.Value))
	case "with_nested", "with_subelements":
		terms, gap := s.engine.Items(l.at, s.value(written.Value))
		l.over = s.engine.Combinations(l.at, map[string]string{"with_nested": "product", "with_subelements": "subelements"}[written.Key], terms)
		if gap != nil {
			l.over = *gap
		}
	case "with_sequence":
		l.over, l.format = s.sequence(keyValues(written.Value))
	default:
		l.over = draft.Gapf(l.at, "%s is not converted", written.Key)
	}
	return l
}

func (s *scope) sequence(terms *input.Node) (numbers, format draft.Expr) {
	number := func(name string, otherwise draft.Expr) draft.Expr {
		return jinja.AsNumber(draft.First(s.value(terms.Get(name)), otherwise))
	}
	calculate := func(a draft.Expr, operator string, b draft.Expr) draft.Expr {
		return s.engine.Calculate(terms.At, operator, a, b)
	}
	start, stride := number("start", draft.Int(1)), number("stride", draft.Int(1))
	var limit draft.Expr
	switch step, _ := stride.(draft.Number); {
	case step == "" || strings.HasPrefix(string(step), "-") || terms.Get("end") == nil && terms.Get("count") == nil:
		return draft.Gapf(terms.At, "with_sequence is converted with end= or count=, and a stride that is written out and above 0"), nil
	case terms.Get("end") != nil:
		limit = calculate(number("end", nil), "+", draft.Int(1))
	case step == "1":
		limit = calculate(number("count", nil), "+", start)
	default:
		limit = calculate(calculate(number("count", nil), "*", stride), "+", start)
	}
	return s.engine.Range(jinja.Call{At: terms.At, Args: []draft.Expr{start, limit, stride}}), draft.First(s.value(terms.Get("format")), draft.Text("%d"))
}

// A turn converts a task once, and returns what that registers.
type turn func(*scope) draft.Expr

// repeat keeps a task's loop as a comprehension, unless something needs its items.
func (s *scope) repeat(t *task, do turn) draft.Expr {
	l := s.loopOf(t)
	if l == nil {
		return do(s)
	}
	var samples []draft.Expr
	for _, list := range jinja.Samples(l.over) {
		items, _ := s.engine.Items(l.at, list) // what is no list is reported below
		samples = append(samples, items...)
	}
	_, isFixed := s.fixed[loopPrefix+l.at.String()]
	isList := draft.TypeOf(l.over) == draft.ListType
	if isList && !isFixed && len(samples) > 0 && !slices.Contains(samples, nil) && isData(l.over) {
		return s.comprehend(l, samples, t.title, do)
	}
	items, gap := s.engine.Items(l.at, l.over)
	if !isList {
		gap = new(s.engine.Unfit(l.at, "a list", l.over))
	}
	if gap != nil {
		do(s.under(*gap).withItem(l, *gap, *gap))
		return *gap
	}
	var results []draft.Expr
	for i, item := range items {
		if !s.engine.Step(l.at) {
			break
		}
		results = append(results, s.resultFor(l, item, do(s.withItem(l, item, draft.Int(i)))))
	}
	return resultsOf(t.title, func(input.Place) draft.Expr { return draft.ListOf(results...) })
}

func (s *scope) comprehend(l *loop, samples []draft.Expr, title string, do turn) draft.Expr {
	name := loopPrefix + l.at.String()
	s.parameters.sources[name] = name
	item, index := draft.Variable(draft.AnyType, "item", len(s.Loops)), draft.Variable(draft.NumberType, "index", len(s.Loops))
	item.Parameter = &draft.Parameter{Name: name, Default: draft.Bool(true)}
	index.Parameter = item.Parameter
	clause := draft.Codef(draft.AnyType, "for %s in %s", item, jinja.Plain(l.over))
	if l.index != "" {
		clause = draft.Codef(draft.AnyType, "for %s, %s in %s", index, item, jinja.Plain(l.over))
	}
	indexes := make([]draft.Expr, len(samples))
	for i := range indexes {
		indexes[i] = draft.Int(i)
	}
	inner := s.under(clause).withItem(l, jinja.Symbol(item, samples...), jinja.Symbol(index, indexes...))
	inner.Loops = append(slices.Clone(s.Loops), item)
	do(inner)
	return resultsOf(title, func(at input.Place) draft.Expr { return s.engine.Need(at, item) })
}

func (s *scope) withItem(l *loop, item, index draft.Expr) *scope {
	inner := s.inner()
	inner.set(loopVariables, l.item, s.formatted(l, item))
	if l.index != "" {
		inner.set(loopVariables, l.index, index)
	}
	return inner
}

func (s *scope) formatted(l *loop, item draft.Expr) draft.Expr {
	if l.format == nil {
		return item
	}
	return s.engine.Format(l.format, jinja.Call{At: l.at, Args: []draft.Expr{item}})
}

// resultFor adds the item to what one turn registers.
func (s *scope) resultFor(l *loop, item, result draft.Expr) draft.Expr {
	return jinja.Members("the result of a task", func(key string, at input.Place) draft.Expr {
		if key == l.item {
			return s.formatted(l, item)
		}
		return s.engine.Select(at, draft.First(result, draft.Gapf(at, "the result of a task is not known offline")), draft.Text(key))
	})
}

func resultsOf(title string, results func(input.Place) draft.Expr) draft.Expr {
	return jinja.Members("the result of "+title, func(key string, at input.Place) draft.Expr {
		if key != "results" {
			return draft.Gapf(at, "%s of %q is not known offline", key, title)
		}
		return results(at)
	})
}
