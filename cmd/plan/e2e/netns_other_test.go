//go:build !linux

package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func runBridgeScripts(t *testing.T, _ string, _ testscript.Params) {
	t.Skip("bridges need Linux")
}
