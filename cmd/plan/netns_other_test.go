//go:build !linux

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func runBridgeScripts(t *testing.T, _ string, _ testscript.Params) {
	t.Skip("bridges need Linux")
}
