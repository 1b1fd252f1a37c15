package schema

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// DecodeOrReport is [DecodeAs] for code that has a report in place of an error. It returns false once it has reported.
func DecodeOrReport[T any](value any, report Report) (T, bool) {
	typed, err := DecodeAs[T](value)
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok && misfit.GoType != nil {
		report.Error(slices.Collect(misfit.JSONPointer.Tokens()), "does not fit its type, "+misfit.GoType.String(), "correct the value")
	} else if err != nil {
		report.Error(nil, "its fields cannot be read: "+err.Error(), "correct their values")
	}
	return typed, err == nil
}

// Texts returns the strings that the keys lead to in a JSON value, through every element of each list on the way.
func Texts(value any, keys ...string) []string {
	var texts []string
	visitTexts(value, nil, keys, func(_ Path, text string) { texts = append(texts, text) })
	return texts
}

// RefuseEmpty reports each empty string that would be taken for a field that is left out. leftOut
// maps the dotted keys of such fields, as [Texts] follows them, to what leaving them out means.
func RefuseEmpty(props Props, report Report, leftOut map[string]string) {
	for field, meaning := range leftOut {
		visitTexts(props, nil, strings.Split(field, "."), func(at Path, text string) {
			if text == "" {
				report.Error(at, "is empty", "give it a value, or leave it out "+meaning)
			}
		})
	}
}

func visitTexts(value any, at Path, keys []string, visit func(Path, string)) {
	switch v := value.(type) {
	case string:
		if len(keys) == 0 {
			visit(at, v)
		}
	case []any:
		for i, item := range v {
			visitTexts(item, append(slices.Clip(at), strconv.Itoa(i)), keys, visit)
		}
	case Props:
		if len(keys) > 0 {
			visitTexts(v[keys[0]], append(slices.Clip(at), keys[0]), keys[1:], visit)
		}
	}
}

// LooseUses returns a use that makes no edge for each name that the keys lead to, as [Texts] follows them.
func LooseUses(r *Resource, kind string, keys ...string) []Use {
	var uses []Use
	visitTexts(r.Props, nil, keys, func(_ Path, name string) {
		uses = append(uses, Use{Kind: kind, Name: name, Path: keys, Loose: true})
	})
	return uses
}
