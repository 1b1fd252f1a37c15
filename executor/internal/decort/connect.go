// Package decort is the driver of the decort platform.
package decort

import (
	"context"
	"errors"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// Connect implements [driver.Connect].
func Connect(context.Context, schema.Connection, driver.Env) (driver.Session, error) {
	return nil, errors.ErrUnsupported
}
