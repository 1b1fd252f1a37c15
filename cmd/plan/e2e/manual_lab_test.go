//go:build lab

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// fencedBlock matches the file that a comment names, if any, the language and the text.
var fencedBlock = regexp.MustCompile("(?ms)(?:^<!-- (\\S+) -->\n)?^```(\\w+)\n(.*?)^```$")

// runOwner matches the user and host of a run, which differ between machines.
var runOwner = regexp.MustCompile(`\) by \S+@\S+,`)

// TestLabManual runs the commands that the manual shows, and the library example.
func TestLabManual(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", bin, repoRoot+"/examples/library").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	runBridgeScripts(t, "manual", testscript.Params{
		Cmds: followCommand(),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
	})
}

// TestLabHowTo follows the how-to pages that need LXD.
// Their specs name no connection, so each script has daemons of its own and uses their default project.
func TestLabHowTo(t *testing.T) {
	runScripts(t, "how-to", testscript.Params{Setup: setUpLXD, Cmds: followCommand()})
}

// TestSlowHowTo follows the how-to pages that need OpenStack. CI has no time for them.
func TestSlowHowTo(t *testing.T) {
	t.Parallel()
	runScripts(t, "how-to-slow", withOpenStack(testscript.Params{Cmds: followCommand()}))
}

func followCommand() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){"follow": followScriptCommand}
}

// follow PAGE [OLD NEW]... does what a page of the manual says. A block after a comment that names a file is saved as
// that file. The plan commands of a sh block must succeed, and a console block must print what it shows.
func followScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args)%2 != 1 {
		ts.Fatalf("usage: follow PAGE [OLD NEW]...")
	}
	path, adapt, commands := filepath.Join(ts.Getenv("REPO"), args[0]), strings.NewReplacer(args[1:]...), 0
	shell := func(line string) (string, error) {
		commands++
		err := ts.Exec("sh", "-c", "exec 2>&1; "+adapt.Replace(line))
		return runOwner.ReplaceAllString(ts.ReadFile("stdout"), ") by ops@office,"), err
	}
	page := fencedBlock.ReplaceAllStringFunc(ts.ReadFile(path), func(block string) string {
		parts := fencedBlock.FindStringSubmatch(block)
		file, language, text := parts[1], parts[2], parts[3]
		if file != "" {
			ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o600))
		}
		var printed strings.Builder
		for line := range strings.Lines(text) {
			if command, typed := strings.CutPrefix(line, "$ "); typed && language == "console" {
				output, _ := shell(command) // a page may show a failure
				fmt.Fprint(&printed, line, output)
			} else if strings.HasPrefix(line, "plan ") && language == "sh" {
				_, err := shell(line)
				ts.Check(err)
			}
		}
		switch {
		case language != "console" || withoutVolatile(printed.String()) == withoutVolatile(text):
			return block
		case !*update:
			ts.Fatalf("%s shows\n%s\nbut that prints\n%s", args[0], text, &printed)
		}
		return strings.Replace(block, text, printed.String(), 1)
	})
	if commands == 0 {
		ts.Fatalf("%s shows no command", args[0])
	}
	if *update {
		ts.Check(os.WriteFile(path, []byte(page), 0o600))
	}
}
