package e2e

import (
	"errors"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func TestBridge(t *testing.T) {
	runBridgeScripts(t, "bridge", testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"machine-id": machineIDScriptCommand},
	})
}

// machine-id ID gives the script's mount namespace an /etc that holds only that id.
func machineIDScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: machine-id ID")
	}
	etc := ts.MkAbs("etc-" + args[0])
	ts.Check(errors.Join(os.MkdirAll(etc, 0o755), os.WriteFile(etc+"/machine-id", []byte(args[0]+"\n"), 0o644)))
	ts.Check(unix.Mount(etc, "/etc", "", unix.MS_BIND, ""))
}
