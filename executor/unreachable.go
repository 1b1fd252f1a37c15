package executor

import (
	"errors"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// unreachable returns the observation of an object that could not be seen. The reason has passed the redactor.
func unreachable(reason error) *schema.Observation {
	cause, hint, _ := strings.Cut(reason.Error(), "\n")
	if hint != "" {
		cause += "; " + strings.Join(strings.Fields(hint), " ")
	}
	return &schema.Observation{Unreachable: cause}
}

// noteUnreachable turns the reason why a driver could not see an object into the probe's finding.
func (o *observer) noteUnreachable(probes []*probe) {
	for _, p := range probes {
		if driver.IsUnreachable(p.raw.Err) {
			p.observed = unreachable(o.vault.driverProblem(errors.Unwrap(p.raw.Err), p))
			p.observed.Server, p.raw.Err = p.session.server, nil
		}
	}
}
