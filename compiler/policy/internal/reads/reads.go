// Package reads works out, from its syntax, which parts of the plan a free-form
// rule can read. That finds a misspelt field even where CUE would swallow the
// error, tells whether the rule needs a value that is not known yet, and spares
// CUE the rest of the plan. What cannot be followed counts as read in full.
package reads

import (
	"slices"
	"strconv"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// A Tree marks the places that are read. One that is in it but not whole is only tested for existence.
type Tree struct {
	named map[string]*Tree
	each  *Tree // every member
	whole bool
}

func (t *Tree) field(name string) *Tree {
	if t.named == nil {
		t.named = map[string]*Tree{}
	}
	if t.named[name] == nil {
		t.named[name] = &Tree{}
	}
	return t.named[name]
}

func (t *Tree) members() *Tree {
	if t.each == nil {
		t.each = &Tree{}
	}
	return t.each
}

// Trees are the reads of several rules, or several ways to one place.
type Trees []*Tree

func (ts Trees) whole() bool { return slices.ContainsFunc(ts, func(t *Tree) bool { return t.whole }) }

func (ts Trees) below(key string) (inner Trees) {
	for _, t := range ts {
		if t.whole {
			return Trees{t}
		}
		if t.named[key] != nil {
			inner = append(inner, t.named[key])
		}
		if t.each != nil {
			inner = append(inner, t.each)
		}
	}
	return inner
}

// Prune returns the part of a [shape.View] that is read, ready for CUE.
func (ts Trees) Prune(value any) any {
	if !ts.whole() {
		switch v := value.(type) {
		case schema.Props:
			kept := schema.Props{}
			for key, item := range v {
				if inner := ts.below(key); inner != nil {
					kept[key] = inner.Prune(item)
				}
			}
			return kept
		case []any:
			kept, inner := make([]any, len(v)), ts.below("")
			for i, item := range v {
				kept[i] = inner.Prune(item)
			}
			return kept
		}
	}
	return shape.ForCUE(value)
}

// Unknowns visits, in order, each string that is read and holds a reference or a secret.
func (t *Tree) Unknowns(plan schema.Props, visit func(schema.Path, string)) {
	Trees{t}.unknowns(plan, nil, visit)
}

func (ts Trees) unknowns(value any, at schema.Path, visit func(schema.Path, string)) {
	if len(ts) == 0 || keepsSpelling(at) {
		return
	}
	switch v := value.(type) {
	case schema.Props:
		for _, key := range schema.SortedKeys(v) {
			ts.below(key).unknowns(v[key], append(at, key), visit)
		}
	case []any:
		inner := ts.below("")
		for i, item := range v {
			inner.unknowns(item, append(at, strconv.Itoa(i)), visit)
		}
	case string:
		if ts.below("") != nil && !schema.Known(v) {
			visit(slices.Clone(at), v)
		}
	}
}

// keepsSpelling is true of the places whose references are never replaced by values.
func keepsSpelling(at schema.Path) bool {
	isOutputs := len(at) == 1 && at[0] == "outputs"
	isReferences := len(at) == 3 && at[0] == "resources" && at[2] == "references"
	return isOutputs || isReferences
}
