package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

// These of gonja's filters and methods depend on nothing but their arguments. A filter agrees with Jinja's for the types that it has here.
var (
	libraryFilters = map[string][]draft.Type{
		"abs": {draft.NumberType}, "float": {draft.NumberType, draft.TextType}, "int": {draft.NumberType, draft.TextType},
		"capitalize": {draft.TextType}, "format": {draft.TextType}, "indent": {draft.TextType}, "trim": {draft.TextType},
		"max": {draft.ListType}, "min": {draft.ListType}, "sort": {draft.ListType}, "sum": {draft.ListType}, "unique": {draft.ListType},
	}
	libraryMethods = strings.Fields("capitalize endswith format isdigit lstrip replace rstrip split splitlines startswith strip zfill")

	// hugeWidth is one that could ask for more memory than there is.
	hugeWidth = regexp.MustCompile(`\{[^}]*(\d{5}|\{)`)
)

func (e *Engine) libraryFilter(name string, value draft.Expr, c Call) draft.Expr {
	filter, exists := builtins.Filters.Get(name)
	if !exists || libraryFilters[name] == nil {
		return draft.Gapf(c.At, "the filter %s is not converted", name)
	}
	if IsKnown(value) && !slices.Contains(libraryFilters[name], draft.TypeOf(value)) {
		return draft.Gapf(c.At, "%s does not take these values", name)
	}
	return e.callLibrary(name, value, c, func(in *exec.Value, args *exec.VarArgs) (any, error) {
		return filter(&exec.Evaluator{Config: config.New()}, in, args), nil
	})
}

func (s *scope) textMethod(receiver draft.Expr, name string, c Call) draft.Expr {
	text, isKnown := receiver.(draft.Text)
	hasTexts := !slices.ContainsFunc(append([]draft.Expr{receiver}, c.Args...), func(e draft.Expr) bool { return draft.TypeOf(e) != draft.TextType })
	method, exists := builtins.Methods.Str.Get(name)
	switch {
	case name == "lower" || name == "upper":
		return s.filter(name, receiver, c)
	case name == "replace" && !isKnown && hasTexts && len(c.Args) == 2:
		return draft.Codef(draft.TextType, "strings.Replace(%s, %s, %s, -1)", draft.Computed(Plain(receiver)), Plain(c.Args[0]), Plain(c.Args[1]))
	case name == "replace" && len(c.Args) == 2: // gonja wants a count
		return s.textMethod(receiver, name, Call{At: c.At, Args: append(c.Args, draft.Int(len(text)+1))})
	case !isKnown:
		return s.Unfit(s.at, "a value with the method "+name, receiver)
	case !exists || !slices.Contains(libraryMethods, name) || name == "format" && hugeWidth.MatchString(string(text)):
		return s.gapf("the method %s is not converted", name)
	}
	return s.callLibrary(name, receiver, c, func(in *exec.Value, args *exec.VarArgs) (any, error) { return method(string(text), in, args) })
}

func (e *Engine) callLibrary(name string, value draft.Expr, c Call, call func(*exec.Value, *exec.VarArgs) (any, error)) (result draft.Expr) {
	all := append([]draft.Expr{value}, c.Args...)
	for _, entry := range entriesOf(c.named()) {
		all = append(all, entry.Value)
	}
	if !IsKnown(all...) {
		return e.Need(c.At, all...)
	}
	unsuited := draft.Gapf(c.At, "%s does not take these values", name)
	if hasMapping := slices.ContainsFunc(all, holdsMapping); hasMapping || mayOutgrow(name, value, all[1:]) {
		return unsuited
	}
	defer func() {
		if recover() != nil { // that is how gonja refuses some arguments
			result = unsuited
		}
	}()
	args := exec.NewVarArgs()
	for _, arg := range c.Args {
		args.Args = append(args.Args, exec.AsValue(toGo(arg)))
	}
	for _, entry := range entriesOf(c.named()) {
		args.KwArgs[entry.Key] = exec.AsValue(toGo(entry.Value))
	}
	out, err := call(exec.AsValue(toGo(value)), args)
	if err != nil || exec.ToValue(out).IsError() {
		return unsuited
	}
	return fromGo(exec.ToValue(out))
}

func (c Call) named() draft.Expr {
	if c.Named == nil {
		return nil
	}
	return c.Named
}

// holdsMapping finds what gonja would not keep in order.
func holdsMapping(e draft.Expr) bool {
	return draft.TypeOf(e) == draft.StructType || slices.ContainsFunc(Parts(e), holdsMapping)
}

// mayOutgrow reports whether a width or a replacement could make too long a text.
func mayOutgrow(name string, value draft.Expr, args []draft.Expr) bool {
	isWidth := name == "indent" || name == "zfill"
	return slices.ContainsFunc(args, func(arg draft.Expr) bool {
		factor := len(fmt.Sprint(toGo(arg)))
		if width, isWhole := whole(arg); isWhole && isWidth {
			factor = width
		}
		return factor > maxText/(len(fmt.Sprint(toGo(value)))+1)
	})
}

func toGo(e draft.Expr) any {
	switch e := e.(type) {
	case draft.Text:
		return string(e)
	case draft.Bool:
		return bool(e)
	case draft.Number:
		if n, isWhole := whole(e); isWhole {
			return n
		}
		return float(e)
	case *draft.List:
		items := []any{}
		for _, entry := range e.Entries {
			items = append(items, toGo(entry.Value))
		}
		return items
	}
	return nil
}

func fromGo(value *exec.Value) draft.Expr {
	switch {
	case value.IsNil():
		return nil
	case value.IsBool():
		return draft.Bool(value.Bool())
	case value.IsInteger():
		return draft.Int(value.Integer())
	case value.IsFloat():
		return draft.Scalar(value.Float())
	case value.IsList():
		var items []draft.Expr
		for i := range value.Len() {
			items = append(items, fromGo(exec.ToValue(value.Index(i).Interface())))
		}
		return draft.ListOf(items...)
	}
	return draft.Text(value.String())
}
