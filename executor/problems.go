package executor

import (
	"errors"
	"maps"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// shortestPrivate is the length below which a text set by hand would match too much of any message.
const shortestPrivate = 8

// quoteAbout returns a server's words about an object without secrets, and without the free text that it holds or inherits. l may be nil.
func (v *vault) quoteAbout(l *look, text string) string {
	var private redactor
	if l != nil && text != "" {
		kind := kinds.Get(l.resource().Kind)
		own := privateTexts(kind, v.expand(l.resource()).Fields())
		texts := privateTexts(kind, l.found.Fields)
		maps.Copy(texts, privateTexts(kind, l.found.Inherited))
		for held := range texts {
			if len(held) >= shortestPrivate && !own[held] {
				private.conceal(held)
			}
		}
	}
	return private.redactWords(private.redact(v.quote(text)))
}

// driverProblem reads a driver's error, in which what follows the first line is the next step. l may be nil.
func (v *vault) driverProblem(err error, l *look) schema.Problem {
	text := err.Error()
	problem, ok := errors.AsType[schema.Problem](err)
	whole := ok && problem.Error() == text
	if whole {
		text = problem.Message + "\n" + problem.Hint
	} else {
		problem = schema.Problem{}
	}
	problem.Message, problem.Hint, _ = strings.Cut(strings.TrimSpace(v.quoteAbout(l, text)), "\n")
	if !whole {
		problem.Hint = strings.Join(strings.Fields(problem.Hint), " ")
	}
	return problem
}

// problemAt places a driver's error at the resource that was looked at.
func (v *vault) problemAt(l *look, err error) schema.Problem {
	problem := v.driverProblem(err, l)
	problem.Address = l.address
	if l.want != nil {
		problem.Source = l.want.SourceOf(problem.Path)
	}
	return problem
}

// distinct holds errors without repeats, such as one connection's failure that many objects run into.
type distinct struct {
	errs []error
	seen map[string]bool
}

func (d *distinct) add(err error) (failed bool) {
	if err != nil && !d.seen[err.Error()] {
		if d.seen == nil {
			d.seen = map[string]bool{}
		}
		d.seen[err.Error()] = true
		d.errs = append(d.errs, err)
	}
	return err != nil
}

func (d *distinct) err() error { return joinErrors(d.errs...) }
