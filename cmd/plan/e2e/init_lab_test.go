//go:build lab

package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLabCUE needs the cue command on PATH.
func TestLabCUE(t *testing.T) { runScripts(t, "start/cue", testscript.Params{}) }
