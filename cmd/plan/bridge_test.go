package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestBridge(t *testing.T) { runBridgeScripts(t, "bridge", testscript.Params{}) }
