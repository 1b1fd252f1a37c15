package executor

import (
	"errors"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// unseen returns the observation of an object that could not be seen. The reason has passed the redactor.
func unseen(reason error) *schema.Observation {
	cause, hint, _ := strings.Cut(reason.Error(), "\n")
	if hint != "" {
		cause += "; " + strings.Join(strings.Fields(hint), " ")
	}
	return &schema.Observation{Unreachable: cause}
}

// noteUnreachable turns the reason why a driver could not see an object into the look's finding.
func (o *observer) noteUnreachable(looks []*look) {
	for _, l := range looks {
		if driver.IsUnreachable(l.found.Err) {
			l.seen = unseen(o.vault.driverProblem(errors.Unwrap(l.found.Err), l))
			l.seen.Server, l.found.Err = l.session.server, nil
		}
	}
}
