//go:build lab

package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// These scripts need the real ip, nft and iptables.
func TestLabBridge(t *testing.T) { runBridgeScripts(t, "bridge-lab", testscript.Params{}) }
