package jinja

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// Combinations returns the tuples that "zip" or "product" makes of some lists, or "subelements" of a list and a key.
func (e *Engine) Combinations(at input.Place, how string, args []draft.Expr) draft.Expr {
	if how == "subelements" {
		return e.subelements(at, args)
	}
	var tuples [][]draft.Expr
	for n, list := range args {
		items, gap := e.Items(at, list)
		if gap != nil {
			return *gap
		}
		if len(tuples)*len(items) > e.MaxItems && how == "product" {
			return e.Stop(at, "a product has more than "+strconv.Itoa(e.MaxItems)+" items", "make it smaller, or raise --max-resources")
		}
		if n == 0 {
			tuples = slices.Collect(slices.Chunk(items, 1))
			continue
		}
		var longer [][]draft.Expr
		for i, tuple := range tuples {
			partners := items
			if how == "zip" {
				partners = items[min(i, len(items)):min(i+1, len(items))]
			}
			for _, item := range partners {
				longer = append(longer, append(slices.Clone(tuple), item))
			}
		}
		tuples = longer
	}
	var lists []draft.Expr
	for _, tuple := range tuples {
		lists = append(lists, draft.ListOf(tuple...))
	}
	return draft.ListOf(lists...)
}

func (e *Engine) subelements(at input.Place, args []draft.Expr) draft.Expr {
	if len(args) != 2 {
		return draft.Gapf(at, "subelements is converted with a list and a key, and no options")
	}
	parents, gap := e.Items(at, args[0])
	if gap != nil {
		return *gap
	}
	var pairs []draft.Expr
	for _, parent := range parents {
		if draft.TypeOf(args[0]) == draft.StructType {
			parent = e.Select(at, args[0], parent)
		}
		children, gap := e.Items(at, e.attribute(at, parent, args[1]))
		if gap != nil {
			return *gap
		}
		for _, child := range children {
			pairs = append(pairs, draft.ListOf(parent, child))
		}
	}
	return draft.ListOf(pairs...)
}

// attribute follows a path with dots.
func (e *Engine) attribute(at input.Place, value, path draft.Expr) draft.Expr {
	text, isText := path.(draft.Text)
	if !isText {
		return e.Select(at, value, path)
	}
	for key := range strings.SplitSeq(string(text), ".") {
		value = e.Select(at, value, draft.Text(key))
	}
	return value
}
