package executor

import (
	"errors"
	"strings"

	"github.com/plan/plan/schema"
)

// driverProblem reads a driver's error, in which what follows the first line is the next step.
func driverProblem(err error) schema.Problem {
	if problem, ok := errors.AsType[schema.Problem](err); ok && problem.Error() == err.Error() {
		return problem
	}
	message, hint, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	return schema.Problem{Message: message, Hint: strings.Join(strings.Fields(hint), " ")}
}

// asProblem places a driver's error at its resource.
func asProblem(err error, s subject) schema.Problem {
	problem := driverProblem(err)
	problem.Address = s.address
	if s.want != nil {
		problem.Source = s.want.SourceOf(problem.Path)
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
