package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func TestHangup(t *testing.T) {
	// If the tests run under nohup, the scripts' programs must not inherit that.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(hangups) })
	runWithHeldCreates(t, "state/hangup", testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Values[terminalKey{}] = &terminal{env: env}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"terminal": terminalScriptCommand},
	})
}

// A terminal is a pseudo-terminal with one program in it.
type terminal struct {
	env     *testscript.Env
	screen  *os.File
	program *exec.Cmd
}

type terminalKey struct{}

// terminalScriptCommand works on the script's terminal:
//
//	terminal start PROGRAM ARG...   starts a program that has it as its controlling terminal
//	terminal close                  closes it, waits for the program, and prints how that ended
func terminalScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	t := ts.Value(terminalKey{}).(*terminal)
	switch {
	case !neg && len(args) > 1 && args[0] == "start":
		t.start(ts, args[1:])
	case !neg && len(args) == 1 && args[0] == "close":
		ts.Check(t.screen.Close())
		_, _ = fmt.Fprintln(ts.Stdout(), t.program.Wait())
	default:
		ts.Fatalf("usage: terminal start PROGRAM ARG... | terminal close")
	}
}

func (t *terminal) start(ts *testscript.TestScript, command []string) {
	var err error
	t.screen, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	ts.Check(err)
	ts.Defer(func() { _ = t.screen.Close() })
	ts.Check(unix.IoctlSetPointerInt(int(t.screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(t.screen.Fd()), unix.TIOCGPTN)
	ts.Check(err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	ts.Check(err)
	defer device.Close()

	t.program = exec.Command(command[0], command[1:]...)
	t.program.Dir, t.program.Env = t.env.WorkDir, t.env.Vars
	t.program.Stdin, t.program.Stdout, t.program.Stderr = device, device, device
	t.program.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	ts.Check(t.program.Start())
}
