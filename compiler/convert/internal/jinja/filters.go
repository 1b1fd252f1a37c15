package jinja

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

// A textFilter has the same effect in Go and in CUE.
type textFilter struct {
	apply  func(string) string
	format string
}

var textFilters = map[string]textFilter{
	"lower":     {strings.ToLower, "strings.ToLower(%s)"},
	"upper":     {strings.ToUpper, "strings.ToUpper(%s)"},
	"trim":      {strings.TrimSpace, "strings.TrimSpace(%s)"},
	"b64encode": {func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }, "base64.Encode(null, %s)"},
}

func (s *scope) filter(name string, value draft.Expr, c Call) draft.Expr {
	if name == "default" || name == "d" {
		return s.fallBack(value, c)
	}
	value = defined(value)
	if !isCollection(value) && draft.GapIn(value) != nil {
		return *draft.GapIn(value)
	}
	if filter, isForText := textFilters[name]; isForText && len(c.Args) == 0 {
		text := s.text(s.at, value)
		known, isKnown := text.(draft.Text)
		if isKnown && s.Spec.HoldsRemembered(string(known)) && name != "trim" { // what comes out could not be recognised
			return s.gapf("it computes with a secret")
		} else if isKnown {
			return draft.Text(filter.apply(string(known)))
		}
		return draft.Codef(draft.TextType, filter.format, draft.Computed(Plain(text)))
	}
	switch name {
	case "mandatory", "safe":
		return value
	case "string":
		return s.text(s.at, value)
	case "bool", "to_bool":
		return s.boolean(value)
	case "int":
		return s.integer(value, c)
	case "ternary":
		if value == nil && c.Arg(2, "none_val") != nil {
			return c.Arg(2, "none_val")
		}
		return s.either(s.Truth(s.at, value), func() draft.Expr { return c.Arg(0, "true_val") }, func() draft.Expr { return c.Arg(1, "false_val") })
	case "format":
		return s.Format(value, c)
	case "replace", "split":
		return s.method(s.text(s.at, value), name, c)
	case "regex_replace":
		return s.replaceMatches(value, c)
	case "json", "tojson", "to_json", "yaml", "yaml_encode":
		return s.spell(s.at, value, json)
	case "yaml_dquote", "yaml_squote":
		return s.spell(s.at, s.text(s.at, value), json)
	case "from_json", "from_yaml", "load_json", "load_yaml":
		return s.decode(name, s.at.File, s.text(s.at, value))
	case "traverse":
		return s.Traverse(value, c)
	}
	return s.collectionFilter(name, value, c)
}

func (s *scope) fallBack(value draft.Expr, c Call) draft.Expr {
	fallback := draft.Expr(draft.Text(""))
	if c.Has(0, "default_value") {
		fallback = c.Arg(0, "default_value")
	}
	if optional, isOptional := as[Optional](value); isOptional {
		value = optional.Or(fallback)
	}
	takesEmpty := s.Truth(s.at, c.Arg(1, "boolean"))
	if draft.Same(takesEmpty, draft.Bool(false)) {
		return value
	} else if !IsKnown(takesEmpty) {
		return s.Need(s.at, takesEmpty)
	}
	mayBeEmpty(value)
	return s.either(s.Truth(s.at, value), func() draft.Expr { return value }, func() draft.Expr { return fallback })
}

// boolean is the filter, which unlike the argument of a module takes "y" and "t" for false.
func (s *scope) boolean(value draft.Expr) draft.Expr {
	isLetter := slices.ContainsFunc(Samples(value), func(sample draft.Expr) bool {
		text, _ := sample.(draft.Text)
		return strings.EqualFold(string(text), "y") || strings.EqualFold(string(text), "t")
	})
	switch {
	case !isLetter:
		return s.Truth(s.at, draft.AsBool(Plain(value)))
	case IsKnown(value):
		return draft.Bool(false)
	}
	return s.Need(s.at, value)
}

func (s *scope) integer(value draft.Expr, c Call) draft.Expr {
	if draft.TypeOf(value) == draft.BoolType {
		return draft.If(Plain(value), draft.Int(1), draft.Int(0))
	}
	hasFraction := slices.ContainsFunc(Samples(value), func(sample draft.Expr) bool {
		_, isWhole := whole(draft.AsNumber(sample))
		return !isWhole
	})
	if IsKnown(value) || hasFraction {
		return s.libraryFilter("int", value, c)
	}
	return AsNumber(value)
}

// AsNumber is [draft.AsNumber] for a value that has samples to keep.
func AsNumber(value draft.Expr) draft.Expr {
	number := draft.AsNumber(Plain(value))
	if _, isCode := number.(draft.Code); !isCode {
		return number
	}
	var numbers samples
	for _, sample := range Samples(value) {
		numbers = append(numbers, draft.AsNumber(sample))
	}
	return draft.Handle{Value: number, Of: numbers}
}

var conversion = regexp.MustCompile(`%[-+ 0#]*\d{0,3}(\.\d{1,2})?[a-zA-Z%]`)

// Format is Python's "%". A plain %s or %d keeps its value symbolic.
func (e *Engine) Format(format draft.Expr, c Call) draft.Expr {
	text, isKnown := format.(draft.Text)
	if !isKnown {
		return e.Unfit(c.At, "a text", format)
	}
	var parts []draft.Expr
	values, done := c.Args, 0
	for _, bounds := range conversion.FindAllStringIndex(string(text), -1) {
		verb := string(text[bounds[0]:bounds[1]])
		parts, done = append(parts, text[done:bounds[0]]), bounds[1]
		if verb == "%%" {
			parts = append(parts, draft.Text("%"))
			continue
		} else if len(values) == 0 {
			return draft.Gapf(c.At, "the format has no value for %s", verb)
		}
		parts, values = append(parts, e.formatOne(c, verb, defined(values[0]))), values[1:]
	}
	if len(values) > 0 {
		return draft.Gapf(c.At, "the format has no place for one of its values")
	}
	return e.concat(c.At, append(parts, text[done:])...)
}

func (e *Engine) formatOne(c Call, verb string, value draft.Expr) draft.Expr {
	isSymbolicNumber := !IsKnown(value) && draft.TypeOf(value) == draft.NumberType
	if verb == "%s" || verb == "%d" && isSymbolicNumber {
		return e.text(c.At, value)
	}
	text := e.libraryFilter("format", draft.Text(verb), Call{At: c.At, Args: []draft.Expr{value}})
	if known, _ := text.(draft.Text); strings.Contains(string(known), "%!") {
		return draft.Gapf(c.At, "the format %s does not suit its value", verb)
	}
	return text
}

var backReference = regexp.MustCompile(`\\(?:(\d)|g<(\w+)>)`)

func (s *scope) replaceMatches(value draft.Expr, c Call) draft.Expr {
	var texts []string
	for _, arg := range []draft.Expr{value, c.Arg(0, "pattern"), draft.First(c.Arg(1, "replacement"), draft.Text(""))} {
		text, isKnown := s.text(s.at, arg).(draft.Text)
		if !isKnown {
			return s.Need(s.at, arg)
		}
		texts = append(texts, string(text))
	}
	pattern, err := regexp.Compile(texts[1])
	hasOptions := len(c.Args)+len(c.Named.Entries) > 2
	hasEscape := strings.Contains(backReference.ReplaceAllString(texts[2], ""), `\`)
	if err != nil || hasOptions || hasEscape || len(texts[0])*len(texts[2]) > maxText {
		return s.gapf("this use of regex_replace is not converted")
	}
	return draft.Text(pattern.ReplaceAllString(texts[0], backReference.ReplaceAllString(strings.ReplaceAll(texts[2], "$", "$$"), "$${$1$2}")))
}

// Traverse follows a path such as "a:b", as Salt does, and gives the call's default where that leads nowhere.
func (e *Engine) Traverse(value draft.Expr, c Call) draft.Expr {
	path, isKnown := c.Arg(0, "key").(draft.Text)
	if !isKnown {
		return e.Unfit(c.At, "a text", c.Arg(0, "key"))
	}
	for key := range strings.SplitSeq(string(path), ":") {
		var step draft.Expr = draft.Text(key)
		if draft.TypeOf(value) == draft.ListType {
			step = draft.AsNumber(step)
		}
		value = e.Select(c.At, value, step)
	}
	if optional, isOptional := as[Optional](value); isOptional {
		return optional.Or(c.Arg(1, "default"))
	}
	return value
}
