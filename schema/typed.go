package schema

import (
	"encoding/json/v2"
	"errors"
	"slices"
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
	visitValues(value, nil, keys, func(_ Path, value any) {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	})
	return texts
}
