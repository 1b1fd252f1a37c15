//go:build lab

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// releaseCommit is the release whose states, exports, plans and marks this build must take over.
const releaseCommit = "1e1e4da616d52512b39c2697f931fa1e574ca01d"

// TestLabUpgrade gives each script the released program as $RELEASE, beside this build as plan.
func TestLabUpgrade(t *testing.T) {
	release := buildRelease(t)
	commands := lxdCommands()
	commands["follow"] = followScriptCommand
	runScripts(t, "upgrade", testscript.Params{Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Setenv("RELEASE", release)
		return setUpLXD(env)
	}})
}

// buildRelease builds with this process's Go flags, so that the dependencies come from the build cache.
func buildRelease(t *testing.T) (program string) {
	t.Helper()
	run := func(dir, name string, args ...string) {
		command := exec.CommandContext(t.Context(), name, args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("cannot build the release, which needs a clone with its history: %s: %v\n%s", command, err, output)
		}
	}
	source := t.TempDir()
	archive, program := filepath.Join(source, "source.tar"), filepath.Join(source, "plan")
	run(repoRoot, "git", "archive", "--output", archive, releaseCommit)
	run(source, "tar", "-xf", archive)
	run(source, "go", "build", "-buildvcs=false", "-o", program, "./cmd/plan")
	return program
}
