//go:build lab

package e2e

import (
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	soakAreas["bridge"] = soakArea{run: func(t *testing.T, way func(*soak, []string)) {
		runBridgeScripts(t, "soak/bridge", testscript.Params{Cmds: soakCommands(soakOnBridges, way)})
	}}
}

func soakOnBridges(ts *testscript.TestScript) soakPlatform {
	commands := networkCommands()
	// iptables makes its built-in chains when it first needs them, and keeps them.
	unusedBuiltIn := regexp.MustCompile(`(?m)^ip6? (nat|filter) (PREROUTING|INPUT|FORWARD|OUTPUT|POSTROUTING) accept rules=0\n`)
	return soakPlatform{
		list: func() string {
			return printed(ts, commands["bridges"]) + unusedBuiltIn.ReplaceAllString(printed(ts, commands["nft"], "list", "chains"), "")
		},
		longestDelay: 30 * time.Millisecond,
	}
}
