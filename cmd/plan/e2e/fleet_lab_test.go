//go:build lab

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// These scripts reach real hosts by SSH, and start them with fleet-lab.
func TestLabFleet(t *testing.T) {
	labs, err := filepath.Abs(filepath.Join(repoRoot, "testdata", "lab"))
	if err != nil {
		t.Fatal(err)
	}
	runBridgeScripts(t, "fleet", testscript.Params{Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", "/run/fleet/bin:"+labs+":"+env.Getenv("PATH"))
		env.Defer(func() {
			if out, err := exec.Command(filepath.Join(labs, "fleet-lab"), "down").CombinedOutput(); err != nil {
				t.Errorf("fleet-lab down: %v\n%s", err, out)
			}
		})
		return nil
	}})
}
