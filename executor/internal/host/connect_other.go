//go:build !linux

package host

import (
	"context"
	"fmt"
	"runtime"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// Connect implements [driver.Connect].
func Connect(context.Context, schema.Connection, driver.Env) (driver.Session, error) {
	return nil, fmt.Errorf("bridges need Linux, and this is %s\ncompile and review here, and run exec on the bridge's host", runtime.GOOS)
}
