package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLifecycle tries what the planner and the executor do for any kind, on real bridges.
func TestLifecycle(t *testing.T) { runBridgeScripts(t, "lifecycle", testscript.Params{}) }
