package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// firstLineOnTerminal runs plan with a pseudo-terminal as its standard output.
func firstLineOnTerminal(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	defer screen.Close()
	check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	defer terminal.Close()

	if status := Run(args, strings.NewReader(stdin), terminal, io.Discard); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	line, err := bufio.NewReader(screen).ReadString('\n')
	check(err)
	return line
}

func TestShowIsColouredOnATerminal(t *testing.T) {
	plan := succeed(t, `stack: "lab", resources: {}`, "compile", "--state", filepath.Join(t.TempDir(), "state.db"), "-")
	t.Setenv("TERM", "xterm")
	for noColor, want := range map[string]string{"": "\x1b[1mPlan to apply lab: no actions\x1b[0m\r\n", "1": "Plan to apply lab: no actions\r\n"} {
		t.Setenv("NO_COLOR", noColor)
		if got := firstLineOnTerminal(t, plan, "show", "-"); got != want {
			t.Errorf("NO_COLOR=%s: got %q", noColor, got)
		}
	}
}
