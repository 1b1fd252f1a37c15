//go:build lab && linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// TestLabStacks takes a three-level stack of a bridge and LXD instances through its life.
func TestLabStacks(t *testing.T) {
	t.Parallel()
	runScripts(t, "stacks", withShop(false))
}

// TestLabStacksInCloud does so with an OpenStack server in the innermost stack.
func TestLabStacksInCloud(t *testing.T) {
	t.Parallel()
	runScripts(t, filepath.Join("stacks", "cloud"), withOpenStack(withShop(true)))
}

var shopBridges atomic.Int64

// withShop gives each script an LXD project and shop.cue, whose bridge is named $BRIDGE.
func withShop(cloud bool) testscript.Params {
	commands := lxdCommands()
	maps.Copy(commands, networkCommands())
	commands["until"] = untilScriptCommand
	return testscript.Params{Cmds: commands, Setup: func(env *testscript.Env) error {
		n := shopBridges.Add(1)
		bridge := fmt.Sprintf("shop%d-%d", os.Getpid(), n)
		env.Setenv("BRIDGE", bridge)
		if err := setUpLXD(env); err != nil {
			return err
		}
		lab := env.Values[lxdLabKey{}].(*lxdLab)
		env.Defer(func() { _ = lab.run(env.Getenv("LAB"), "run", "ip", "link", "del", bridge) }) // the script may have destroyed it
		spec, err := os.ReadFile(filepath.Join(scriptDir("stacks"), "shop.cue"))
		spec = fmt.Appendf(spec, "_lab: {bridge: %q, cidr: \"10.245.%d.0/24\", cloud: %t}\n", bridge, n, cloud)
		return errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, "shop.cue"), spec, 0o600), nameLabNamespace(lab))
	}}
}

// nameLabNamespace makes the LXD lab's network namespace known as "lab", to the script's thread
// alone. The thread stays in the machine's, since OpenStack listens on that loopback.
func nameLabNamespace(lab *lxdLab) error {
	holder, err := os.ReadFile(filepath.Join(lab.dir, "holder.pid"))
	if err != nil {
		return err
	}
	runtime.LockOSThread() // never unlocked: the thread and its mounts end with the script
	return elsewhere(isolate, func() error {
		path := filepath.Join(namespaceDir, "lab")
		if err := errors.Join(os.MkdirAll(namespaceDir, 0o755), os.WriteFile(path, nil, 0o444)); err != nil {
			return err
		}
		return unix.Mount("/proc/"+strings.TrimSpace(string(holder))+"/ns/net", path, "", unix.MS_BIND, "")
	})
}

// until REGEXP PROGRAM ARG... runs a program again and again until its output matches.
func untilScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: until REGEXP PROGRAM ARG...")
	}
	repeatUntil(ts, args[0], func() []byte {
		ts.Check(ts.Exec(args[1], args[2:]...))
		return []byte(ts.ReadFile("stdout"))
	})
}
