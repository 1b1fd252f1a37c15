package shape

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
)

const maxListed = 12

var numberWithUnit = regexp.MustCompile(`^[\d.]+ ?[A-Za-z]+$`)

// Other tools' fields that no field here can simply take the place of.
var (
	skipsVerifying = []string{"insecure", "allow_unverified_ssl", "accept_remote_certificate"}
	repeats        = []string{"count", "for_each", "replicas", "loop", "with_items"}
)

// Suggest advises on a key that the struct does not have.
func (s *Shape) Suggest(key string) string { return s.suggestFor("", key) }

// fieldNames returns the names of the fields that the struct takes.
func (s *Shape) fieldNames() []string {
	var names []string
	for name, member := range s.asStruct().named {
		if member != nil {
			names = append(names, name)
		}
	}
	return names
}

// SuggestNear names the field that a key was probably meant to be, and returns "" if there is none.
func (s *Shape) SuggestNear(key string) string {
	names := s.fieldNames()
	if slices.Contains(names, "verifyCert") && slices.Contains(skipsVerifying, key) {
		return "to accept any certificate, write verifyCert: false"
	}
	for _, field := range s.field.Fields {
		if slices.Contains(field.Also, key) && slices.Contains(names, field.Name) {
			return schema.DidYouMean(field.Name)
		}
	}
	if meant := schema.NearMiss(key, names); meant != "" {
		return schema.DidYouMean(meant)
	}
	for _, field := range s.field.Fields {
		for _, inner := range field.Fields {
			if inner.Name == key || slices.Contains(inner.Also, key) {
				return fmt.Sprintf("did you mean %q inside %q?", inner.Name, field.Name)
			}
		}
	}
	return ""
}

// suggestFor also knows the kind that the struct names, if it does.
func (s *Shape) suggestFor(kind, key string) string {
	names := s.fieldNames()
	if len(names) == 0 {
		return "it takes " + s.wanted()
	}
	if hint := s.SuggestNear(key); hint != "" {
		return hint
	}
	if kind != "" && s.field.Fields.Get("dependsOn") != nil {
		if slices.Contains(repeats, key) {
			return fmt.Sprintf(`make several with a comprehension: resources: {for i in [1, 2, 3] {"name-\(i)": {kind: %q, …}}}`, kind)
		}
		if len(names) > maxListed {
			return "plan schema " + kind + " lists the fields"
		}
	}
	slices.Sort(names)
	return "choose from " + strings.Join(names, ", ")
}

// suggestDotted advises on a struct that stands for keys with dots in them.
func suggestDotted(key string, value any) string {
	if nested, _ := value.(schema.Props); len(nested) > 0 {
		first := schema.SortedKeys(nested)[0]
		return suggestDotted(key+"."+first, nested[first])
	}
	return fmt.Sprintf("write the whole key in quotes: %q: %s", key, Describe(value))
}

// purpose returns the first sentence of a field's doc comment.
func (s *Shape) purpose() string {
	sentence, _, _ := strings.Cut(s.field.Doc, ". ")
	if sentence == "" {
		return ""
	}
	return s.field.Name + ": " + strings.TrimSuffix(sentence, ".") + "."
}

// mismatch returns the cause and the next step for a value that does not fit.
func (s *Shape) mismatch(value any) (message, hint string) {
	message = "must be " + s.wanted() + ", not " + Describe(value)
	kinds := s.value.IncompleteKind()
	text, isText := value.(string)
	_, isStruct := value.(schema.Props)
	_, isList := value.([]any)
	_, parseErr := strconv.ParseFloat(text, 64)
	spellsNumber, spellsBool := parseErr == nil, text == "true" || text == "false"
	takesText, takesNumber, takesBool := kinds&cue.StringKind != 0, kinds&cue.NumberKind != 0, kinds&cue.BoolKind != 0
	fitsUnquoted := spellsNumber && takesNumber || spellsBool && takesBool
	isScalar := !isList && !isStruct
	isNumberOrBool := isScalar && !isText
	switch {
	case value == nil:
		return "has no value", "give it " + s.wanted() + ", or leave the field out"
	case isText && !schema.Known(text):
		return message, "this field must be known when the spec is compiled, so it cannot hold a reference or a secret"
	case isText && len(s.choices()) > 0:
		// Only one edit: the nearest word to "started" is "stopped".
		if meant := schema.NearMissWithin(1, text, s.choices()); meant != "" {
			return message, schema.DidYouMean(meant)
		}
	case isText && kinds == cue.BoolKind && !spellsBool:
		return message, "write true or false, without quotes"
	case !takesText && fitsUnquoted:
		return message, "leave out the quotes"
	case !takesText && takesNumber && numberWithUnit.MatchString(text):
		return message, strings.TrimSuffix("write a plain number, without a unit; "+s.purpose(), "; ")
	case isScalar && kinds == cue.ListKind:
		return message, "put it in brackets: [" + Describe(value) + "]"
	case s.field.Name == "timeout":
	case isNumberOrBool && takesText && s.admits(Describe(value)):
		return message, "put it in quotes"
	}
	return message, s.purpose()
}

func (s *Shape) alternatives() []cue.Value {
	if op, values := s.value.Eval().Expr(); op == cue.OrOp {
		return values
	}
	return []cue.Value{s.value}
}

// choices returns the words that the value may be.
func (s *Shape) choices() []string {
	var words []string
	for _, alternative := range s.alternatives() {
		if word, err := alternative.String(); err == nil {
			words = append(words, word)
		}
	}
	return words
}

// wanted says in words what the value may be.
func (s *Shape) wanted() string {
	var words []string
	for _, alternative := range s.alternatives() {
		if alternative.IncompleteKind() == cue.BoolKind && !alternative.IsConcrete() {
			words = append(words, "true", "false")
		} else if word := s.describeType(alternative); !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func (s *Shape) describeType(value cue.Value) string {
	noun := ""
	switch value.IncompleteKind() {
	case cue.StructKind:
		return "a struct"
	case cue.ListKind:
		if value.Unify(s.context.NewList()).Validate(cue.Concrete(true)) != nil {
			return "a list that is not empty"
		}
		return "a list"
	case cue.TopKind:
		return "a value"
	case cue.StringKind:
		noun = "a string"
	case cue.IntKind:
		noun = "a whole number"
	case cue.NumberKind, cue.FloatKind:
		noun = "a number"
	}
	text := strings.Join(strings.Fields(fmt.Sprint(value.Eval())), " ")
	if value.IsConcrete() || noun == "" {
		return text
	}
	bounds := slices.DeleteFunc(strings.Split(text, " & "), func(term string) bool {
		return slices.Contains([]string{"string", "int", "number", "float"}, term)
	})
	if i := slices.Index(bounds, "uint"); i >= 0 {
		bounds[i] = ">=0"
		if strings.Contains(text, ">") {
			bounds = slices.Delete(bounds, i, i+1)
		}
	}
	return strings.TrimSpace(noun + " " + strings.Join(bounds, " and "))
}

// Describe returns a short form of a JSON value, for a message.
func Describe(value any) string {
	const longest = 60
	switch v := value.(type) {
	case nil:
		return "null"
	case schema.Props:
		return "a struct"
	case []any:
		if len(v) == 0 {
			return "an empty list"
		}
		return "a list"
	case string:
		if runes := []rune(v); len(runes) > longest {
			v = string(runes[:longest]) + "…"
		}
		return strconv.Quote(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
