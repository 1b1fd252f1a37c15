package draft

import (
	"cmp"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/input"
)

// partsOf returns what an expression is made of, but for the entries that can be left out alone.
func partsOf(e Expr) (parts []Expr) {
	var entries []*Entry
	switch e := e.(type) {
	case Concat:
		return e
	case Code:
		return e.Args
	case Secret:
		return []Expr{e.Name}
	case Choice:
		return []Expr{e.Condition, e.Then, e.Else}
	case Flawed:
		return []Expr{e.Value}
	case Handle:
		return []Expr{e.Value}
	case *Struct:
		entries = e.Entries
	case *List:
		entries = e.Entries
	}
	for _, entry := range entries {
		if entry.At == (input.Place{}) {
			parts = append(parts, entry.parts()...)
		}
	}
	return parts
}

func (e *Entry) parts() []Expr { return append(slices.Clone(e.Clauses), e.Label, e.Value) }

// GapIn returns the first gap that keeps an expression from being written, or nil.
func GapIn(parts ...Expr) *Gap {
	for _, part := range parts {
		if gap, isGap := part.(Gap); isGap {
			return &gap
		}
		if gap := GapIn(partsOf(part)...); gap != nil {
			return gap
		}
	}
	return nil
}

// gap returns why an entry is left out, or nil.
func (e *Entry) gap() *Gap {
	if e.refusal != "" {
		return &Gap{e.At, e.refusal}
	}
	gap := GapIn(e.parts()...)
	if gap != nil {
		gap.At = cmp.Or(gap.At, e.At)
	}
	return gap
}

func flawsIn(parts ...Expr) (flaws []Gap) {
	for _, part := range parts {
		if flawed, isFlawed := part.(Flawed); isFlawed {
			flaws = append(flaws, flawed.Gap)
		}
		flaws = append(flaws, flawsIn(partsOf(part)...)...)
	}
	return flaws
}

// Refuse leaves an entry out, since the compiler does not take it.
func (e *Entry) Refuse(why string) { e.refusal = cmp.Or(e.refusal, why) }
