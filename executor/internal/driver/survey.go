package driver

import (
	"context"

	"github.com/plan/plan/schema"
)

// A Surveyor is a session that can show an analysis what lies around a stack. It writes nothing.
type Surveyor interface {
	// Survey returns the fields of someone else's object in the spelling of a spec.
	// They are nil if there is no single such object, or if its kind has no bearing on who reaches what.
	Survey(ctx context.Context, kind, nameOrID string) (schema.Props, error)
	// Quotas returns those that have a limit.
	Quotas(ctx context.Context) (map[schema.Measure]schema.Quota, error)
}
