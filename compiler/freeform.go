package compiler

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// takesText reports whether a path from the top level leads to a value in a resource's free-form map of text.
func takesText(path schema.Path) bool {
	address, field := addressIn(path)
	return address != "" && fieldTakesText(field)
}

// fieldTakesText goes by the fields of every kind, since another file may be the one that gives the kind.
func fieldTakesText(at schema.Path) bool {
	return slices.ContainsFunc(kinds.Names(), func(name string) bool {
		return leadsToText(&schema.Field{Fields: kinds.Get(name).Fields()}, at, false)
	})
}

func leadsToText(field *schema.Field, at schema.Path, underFreeKey bool) bool {
	if len(at) == 0 {
		types := strings.Split(field.Type, " | ")
		takesAnyScalar := underFreeKey || slices.Contains(types, "bool")
		return slices.Contains(types, "string") && takesAnyScalar
	}
	if named := field.Fields.Get(at[0]); named != nil && leadsToText(named, at[1:], false) {
		return true
	}
	if field.Values != nil && leadsToText(field.Values, at[1:], true) {
		return true
	}
	_, err := strconv.Atoi(at[0])
	isElement := err == nil && strings.Contains(field.Type, "[...")
	return isElement && leadsToText(field, at[1:], underFreeKey)
}

// scalar exports a number or a boolean. Where the platform keeps text, it stays the text that was typed.
func (e *exporter) scalar(value cue.Value, at schema.Path) (any, bool) {
	plain, spelled, err := plainScalar(value)
	typed, isTyped := e.c.files.Typed(value)
	respelled := isTyped && typed != spelled
	switch {
	case respelled && at[0] == "outputs":
		return typed, true
	case isTyped && fieldTakesText(at):
		if respelled {
			e.c.noteUnquoted(e.report.Address, typed, spelled)
		}
		return typed, true
	case err != nil:
		return nil, e.fail(at, err.Error(), "put it in quotes")
	case respelled && strings.Contains(spelled, ".") && strings.TrimRight(typed, "0") == spelled:
		return nil, e.fail(at, fmt.Sprintf("%s would be read as the number %s", typed, spelled),
			fmt.Sprintf("if it is a version or other text, put it in quotes; otherwise write %s", spelled))
	}
	return plain, true
}

var errTooLarge = errors.New("the number is too large to be kept exactly")

// plainScalar returns a number or a boolean as a JSON value, and as a platform that keeps text would get that.
func plainScalar(value cue.Value) (plain any, spelled string, err error) {
	if value.Kind() == cue.BoolKind {
		truth, err := value.Bool()
		return truth, strconv.FormatBool(truth), err
	}
	number, err := value.Float64()
	overflows := err != nil && number != 0
	if overflows || math.Abs(number) > maxExact {
		return nil, "", errTooLarge
	}
	number += 0 // without the sign of a negative zero
	return number, strconv.FormatFloat(number, 'f', -1, 64), nil
}

func (c *compilation) noteUnquoted(address, typed, spelled string) {
	if c.unquoted[address] == nil {
		c.unquoted[address] = map[string]string{}
	}
	c.unquoted[address][typed] = spelled
}
