package schema

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
)

// Props are the fields that belong to one kind, as JSON values: string,
// float64, bool, []any and map[string]any. The core handles them in this form;
// the code of a kind reads them into its own struct with [DecodeAs].
// Values are shared between copies, so they are replaced and never edited.
type Props = map[string]any

// DecodeAs decodes a JSON value, such as a resource's props, into a kind's struct.
func DecodeAs[T any](value any) (T, error) {
	var typed T
	err := Decode(value, &typed)
	return typed, err
}

// Decode reads a JSON value into the struct that into points to.
func Decode(value, into any, options ...json.Options) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into, options...)
}

// PropsOf is the inverse of [DecodeAs].
func PropsOf(typed any) Props {
	props, _ := ValueOf(typed).(Props)
	return props
}

// ValueOf converts a Go value of plain data to a JSON value. It panics on any other, which only a mistake in this program can give it.
func ValueOf(typed any) any {
	var value any
	data, err := json.Marshal(typed, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		panic(fmt.Sprintf("%T is not plain data: %v", typed, err))
	}
	return value
}

// Empty reports whether a JSON value is missing, or a struct or list with nothing in it.
func Empty(value any) bool {
	switch v := value.(type) {
	case nil:
		return true
	case Props:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return false
}

// Equal compares JSON values. All [Empty] values are equal.
func Equal(a, b any) bool {
	if Empty(a) || Empty(b) {
		return Empty(a) == Empty(b)
	}
	switch a := a.(type) {
	case Props:
		b, ok := b.(Props)
		if !ok {
			return false
		}
		for key, value := range a {
			if !Equal(value, b[key]) {
				return false
			}
		}
		for key, value := range b {
			if _, shared := a[key]; !shared && !Empty(value) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Overlay returns base with the fields of top laid over it; a nil field of top removes.
func Overlay(base, top Props) Props {
	merged := make(Props, len(base))
	maps.Copy(merged, base)
	for field, value := range top {
		if value == nil {
			delete(merged, field)
		} else {
			merged[field] = value
		}
	}
	return merged
}

// MapStrings returns a copy of a JSON value with every string passed through f.
func MapStrings(value any, f func(string) string) any {
	return mapLeaves(value, func(s string) any { return f(s) })
}

func mapLeaves(value any, f func(string) any) any {
	switch v := value.(type) {
	case string:
		return f(v)
	case Props:
		out := make(Props, len(v))
		for key, item := range v {
			out[key] = mapLeaves(item, f)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = mapLeaves(item, f)
		}
		return out
	}
	return value
}

func visitStrings(value any, f func(string)) {
	switch v := value.(type) {
	case string:
		f(v)
	case Props:
		for _, item := range v {
			visitStrings(item, f)
		}
	case []any:
		for _, item := range v {
			visitStrings(item, f)
		}
	}
}

// SortedKeys returns the keys of all the maps, in order and once each.
func SortedKeys[V any](all ...map[string]V) []string {
	var keys []string
	for _, m := range all {
		keys = slices.Grow(keys, len(m))
		for key := range m {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Describe returns a JSON value in a few words, for a message.
func Describe(value any) string {
	const longest = 60
	if value == nil {
		return "unset"
	}
	data, _ := json.Marshal(WithoutFingerprints(value), json.Deterministic(true)) // JSON values always encode
	if text := []rune(string(data)); len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(data)
}
