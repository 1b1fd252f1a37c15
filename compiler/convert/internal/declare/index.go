package declare

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// An Index finds things by the names that they have while the parameters are at their defaults.
type Index[T comparable] struct {
	byName map[[2]string][]T
	// unsettled are those whose names have no default.
	unsettled []named[T]
}

type named[T any] struct {
	sort  string
	name  draft.Expr
	thing T
}

func namesOf(name draft.Expr) (names []string) {
	for _, sample := range jinja.Samples(name) {
		if text, isText := draft.Join(sample).(draft.Text); isText {
			names = append(names, string(text))
		}
	}
	return names
}

// Add files a thing of some sort.
func (x *Index[T]) Add(sort string, name draft.Expr, thing T) {
	if x.byName == nil {
		x.byName = map[[2]string][]T{}
	}
	names := namesOf(name)
	for _, text := range names {
		x.byName[[2]string{sort, text}] = append(x.byName[[2]string{sort, text}], thing)
	}
	if len(names) == 0 {
		x.unsettled = append(x.unsettled, named[T]{sort, name, thing})
	}
}

// Find returns the things of a sort that a name could stand for.
func (x *Index[T]) Find(sort string, name draft.Expr) (found []T) {
	for _, text := range namesOf(name) {
		found = append(found, x.byName[[2]string{sort, text}]...)
	}
	for _, other := range x.unsettled {
		if other.sort == sort && draft.Same(other.name, name) {
			found = append(found, other.thing)
		}
	}
	return slices.Compact(found)
}
