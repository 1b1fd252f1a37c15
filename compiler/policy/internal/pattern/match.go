// Package pattern compiles the CUE patterns of a rule into matchers, which judge
// a plan's values in Go and say which values decided.
package pattern

import (
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// An Outcome is the result of matching a value.
type Outcome uint8

// The outcomes. A definite answer from one part of a pattern makes the other
// parts irrelevant; short of that, a clash outweighs a value that is not known.
const (
	No Outcome = iota
	Yes
	Unknown // a reference or a secret decides
	Clash   // a value is of a type that the pattern cannot judge
)

// Evidence is one value that decided an outcome. Value is nil if the field is missing.
type Evidence struct {
	Path  schema.Path
	Value any
	// Wanted is the text of the constraint that a value clashed with.
	Wanted string
}

// A Pattern is a compiled where, require or forbid. It is not safe for concurrent use.
type Pattern struct{ root node }

// Match judges a value of [shape.View].
func (p *Pattern) Match(value any) Outcome { return p.root.match(value, nil) }

// Explain returns the values behind the outcome of [Pattern.Match], by path.
func (p *Pattern) Explain(value any) []Evidence {
	var t trail
	p.root.match(value, &t)
	slices.SortStableFunc(t.found, func(a, b Evidence) int { return slices.Compare(a.Path, b.Path) })
	return slices.CompactFunc(t.found, func(a, b Evidence) bool { return slices.Equal(a.Path, b.Path) })
}

type node interface {
	// match leaves the evidence for its outcome in t, which is nil when none is wanted.
	match(value any, t *trail) Outcome
	// check reports what can never match a value of those shapes.
	check(shapes shape.Set, c checker)
}

type trail struct {
	at    schema.Path
	found []Evidence
}

func (t *trail) note(outcome Outcome, value any, wanted string) Outcome {
	if t != nil {
		t.found = append(t.found, Evidence{t.at, value, wanted})
	}
	return outcome
}

// A tally combines the outcomes of parts, and keeps the evidence of those that agree with the result.
type tally struct {
	result   Outcome
	decisive Outcome
	trail    *trail
}

func all(t *trail) tally  { return tally{Yes, No, t} }
func some(t *trail) tally { return tally{No, Yes, t} }

func quantify(every bool, t *trail) tally {
	if every {
		return all(t)
	}
	return some(t)
}

// add matches a part, below key unless that is nil, and reports whether to go on.
func (y *tally) add(n node, value any, key *string) bool {
	var own *trail
	if y.trail != nil {
		own = &trail{at: y.trail.at}
		if key != nil {
			own.at = append(slices.Clip(own.at), *key)
		}
	}
	outcome := Unknown
	if value == (shape.Unseen{}) {
		own.note(outcome, value, "")
	} else {
		outcome = n.match(value, own)
	}
	lessCertain := outcome >= Unknown && outcome > y.result
	prevails := outcome == y.decisive || lessCertain
	if y.result != y.decisive && prevails {
		y.result = outcome
		if own != nil {
			y.trail.found = nil
		}
	}
	if own != nil && outcome == y.result {
		y.trail.found = append(y.trail.found, own.found...)
	}
	return own != nil || y.result != y.decisive
}

// done returns the result; where no part gave evidence, the value itself does.
func (y *tally) done(value any) Outcome {
	if y.trail != nil && len(y.trail.found) == 0 {
		y.trail.note(y.result, value, "")
	}
	return y.result
}

// An allOf is a conjunction, and a struct: its members are judged one by one.
type allOf []node

func (n allOf) match(value any, t *trail) Outcome {
	y := all(t)
	for _, part := range n {
		if !y.add(part, value, nil) {
			break
		}
	}
	return y.done(value)
}

// An anyOf is a disjunction. A value clashes only if it is of no alternative's type.
type anyOf []node

func (n anyOf) match(value any, t *trail) Outcome {
	y := some(t)
	judged := slices.ContainsFunc(n, func(alternative node) bool { return takes(alternative, value) })
	for _, alternative := range n {
		if judged && !takes(alternative, value) {
			continue
		}
		needsMore := y.add(alternative, value, nil)
		if !needsMore {
			break
		}
	}
	return y.done(value)
}

// takes reports whether a node can judge a value of this type, without looking inside it.
func takes(n node, value any) bool {
	switch n := n.(type) {
	case *leaf:
		_, fits := n.operand(value)
		return fits
	case allOf:
		return !slices.ContainsFunc(n, func(part node) bool { return !takes(part, value) })
	case anyOf:
		return slices.ContainsFunc(n, func(part node) bool { return takes(part, value) })
	case *field, *members:
		return shape.TypeOf(value) == cue.StructKind
	case *list:
		return shape.TypeOf(value) == cue.ListKind
	}
	return true
}

// A field is name: pattern, or name?: pattern.
type field struct {
	source   string
	name     string
	optional bool
	pattern  node
}

func (n *field) match(value any, t *trail) Outcome {
	props, ok := value.(schema.Props)
	if !ok {
		return t.note(Clash, value, "a struct")
	}
	inner := props[n.name]
	pattern := n.pattern
	if inner == nil {
		if n.optional {
			return Yes
		}
		pattern = never{}
	}
	y := all(t)
	y.add(pattern, inner, &n.name)
	return y.result
}

// never matches no value: name?: _|_ says that a field is not there.
type never struct{}

func (never) match(value any, t *trail) Outcome { return t.note(No, value, "") }

// A members is [key]: pattern.
type members struct {
	source       string
	key, pattern node
	every        bool
}

func (n *members) match(value any, t *trail) Outcome {
	props, ok := value.(schema.Props)
	if !ok {
		return t.note(Clash, value, "a struct")
	}
	y := quantify(n.every, t)
	for key, inner := range props {
		if n.key.match(key, nil) == Yes && !y.add(n.pattern, inner, named(key, t)) {
			break
		}
	}
	return y.result
}

// A list is [first..., ...rest]; without rest it has exactly the length of first.
type list struct {
	source string
	first  []node
	rest   node
}

func (n *list) match(value any, t *trail) Outcome {
	items, ok := value.([]any)
	if !ok {
		return t.note(Clash, value, "a list")
	}
	tooMany := n.rest == nil && len(items) > len(n.first)
	if len(items) < len(n.first) || tooMany {
		return t.note(No, value, "")
	}
	y := all(t)
	for i, pattern := range n.first {
		if !y.add(pattern, items[i], index(i, t)) {
			return y.result
		}
	}
	if n.rest != nil {
		y.add(n.rest, value, nil)
	}
	return y.done(value)
}

// An elements is the ...pattern of a list.
type elements struct {
	from    int
	pattern node
	every   bool
}

func (n *elements) match(value any, t *trail) Outcome {
	items := value.([]any)
	y := quantify(n.every, t)
	for i := n.from; i < len(items); i++ {
		if !y.add(n.pattern, items[i], index(i, t)) {
			break
		}
	}
	return y.result
}

// named and index make a key for [tally.add] only if there is a trail to put it in.
func named(key string, t *trail) *string {
	if t == nil {
		return nil
	}
	return new(key)
}

func index(i int, t *trail) *string {
	if t == nil {
		return nil
	}
	return new(strconv.Itoa(i))
}

// literalKey stands, in a pattern, for the text that a string spells out.
const literalKey = "$literal"

// A pieces matches the secrets, the references or the literal text that the
// strings in a value are made of. These are known even when the strings are not.
type pieces struct {
	key     string
	pattern node
	every   bool
}

func (n *pieces) match(value any, t *trail) Outcome {
	found := false
	outcome := inStrings{n, &found}.match(value, t)
	if found {
		return outcome
	}
	if t != nil {
		t.found = nil
	}
	return t.note(No, value, "")
}

// An inStrings is one match of a [pieces], which notes whether there was any piece.
type inStrings struct {
	*pieces
	found *bool
}

func (n inStrings) match(value any, t *trail) Outcome {
	y := quantify(n.every, t)
	switch v := value.(type) {
	case schema.Props:
		for key, item := range v {
			y.add(n, item, named(key, t))
		}
	case []any:
		for i, item := range v {
			y.add(n, item, index(i, t))
		}
	case string:
		y.trail = nil
		found := false
		for _, part := range partsOf(v) {
			if key, piece := pieceOf(part); key == n.key {
				found, *n.found = true, true
				y.add(n.pattern, piece, nil)
			}
		}
		if found {
			t.note(y.result, value, "")
		}
	}
	return y.result
}

func pieceOf(part schema.Part) (key, piece string) {
	switch {
	case part.Secret != "":
		return schema.SecretKey, string(part.Secret)
	case part.Ref != schema.Ref{}:
		return schema.RefKey, part.Ref.String()
	}
	return literalKey, schema.Escape(part.Text)
}

func partsOf(text string) []schema.Part {
	if strings.Contains(text, "${{") {
		if parts, err := schema.ParseTemplate(text); err == nil {
			return parts
		}
	}
	return []schema.Part{{Text: text}}
}

// A counted is matchN(count, patterns): the number of patterns that match must satisfy count.
type counted struct {
	count    node
	patterns []node
}

func (n *counted) match(value any, t *trail) Outcome {
	var byOutcome [Clash + 1]int
	for _, pattern := range n.patterns {
		byOutcome[pattern.match(value, nil)]++
	}
	result := n.count.match(float64(byOutcome[Yes]), nil)
	for more := range byOutcome[Unknown] + byOutcome[Clash] {
		if n.count.match(float64(byOutcome[Yes]+more+1), nil) != result {
			result = Unknown
			if byOutcome[Clash] > 0 {
				result = Clash
			}
			break
		}
	}
	if t != nil {
		for _, pattern := range n.patterns {
			own := trail{at: t.at}
			if outcome := pattern.match(value, &own); outcome == result || max(outcome, result) < Unknown {
				t.found = append(t.found, own.found...)
			}
		}
	}
	return result
}
