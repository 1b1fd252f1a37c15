package e2e

import (
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

var update = flag.Bool("update", false, "rewrite the expected output in the txtar files")

const repoRoot = "../../.."

// The exit statuses that the manual promises.
const (
	exitError = 1
	exitNo    = 3
	exitStale = 4
)

// succeed runs plan in this process, and returns its standard output.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(args, strings.NewReader(stdin), &stdout, &stderr)
	if status != 0 {
		t.Fatalf("plan %s: exit status %d\n%s", strings.Join(args, " "), status, &stderr)
	}
	return stdout.String()
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"plan": cli.Main})
}

// TestScripts runs the scripts that need nothing but the binary.
func TestScripts(t *testing.T) {
	for _, area := range []string{"compile", "planner", "review", "show", "state", "start", "convert"} {
		t.Run(area, func(t *testing.T) { runScripts(t, area, testscript.Params{}) })
	}
}

func scriptDir(area string) string { return filepath.Join(repoRoot, "testdata", "script", area) }

// runScripts runs testdata/script/AREA/*.txtar, or else params.Files, with the shared commands added to params.
// $REPO is the root of the checkout.
func runScripts(t *testing.T, area string, params testscript.Params) {
	t.Helper()
	repo, err := filepath.Abs(repoRoot)
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"status":  statusScriptCommand,
		"scrub":   scrubScriptCommand,
		"replace": replaceScriptCommand,
		"actions": actionsScriptCommand,
		"extract": extractScriptCommand,
	}
	maps.Copy(commands, params.Cmds)
	setup := params.Setup
	if params.Files == nil {
		params.Dir = scriptDir(area)
	}
	params.Cmds, params.UpdateScripts = commands, *update
	params.RequireExplicitExec, params.RequireUniqueNames = true, true
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("REPO", repo)
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		if setup == nil {
			return nil
		}
		return setup(env)
	}
	testscript.Run(t, params)
}

// status N PROGRAM ARG... is exec with an exact exit status.
func statusScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

var volatile = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`sha256:[0-9a-f]{8,64}`), "DIGEST"},
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UUID"},
	{regexp.MustCompile(`\b[0-9a-f]{16,64}\b`), "HEX"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?`), "TIME"},
	{regexp.MustCompile(`\((\d+m)?[\d.]+m?s\)`), "(DURATION)"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "127.0.0.1:PORT"},
}

// scrub FILE [REGEXP TEXT]... copies a file, stdout or stderr to the file "got",
// without what differs from run to run, for an exact cmp.
func scrubScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args)%2 != 1 {
		ts.Fatalf("usage: scrub FILE [REGEXP TEXT]...")
	}
	text := regexp.MustCompile(regexp.QuoteMeta(ts.Getenv("WORK"))).ReplaceAllLiteralString(ts.ReadFile(args[0]), "WORK")
	for i := 1; i < len(args); i += 2 {
		text = regexp.MustCompile(args[i]).ReplaceAllString(text, args[i+1])
	}
	ts.Check(os.WriteFile(ts.MkAbs("got"), []byte(withoutVolatile(text)), 0o600))
}

func withoutVolatile(text string) string {
	for _, v := range volatile {
		text = v.pattern.ReplaceAllLiteralString(text, v.name)
	}
	return text
}

// extract FILE REGEXP TO writes the first match in a file, stdout or stderr to another file.
func extractScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 3 {
		ts.Fatalf("usage: extract FILE REGEXP TO")
	}
	found := regexp.MustCompile(args[1]).FindString(ts.ReadFile(args[0]))
	if found == "" {
		ts.Fatalf("%s has no match for %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(found+"\n"), 0o600))
}

// replace FILE OLD NEW edits a file in place, and fails if OLD is not in it.
func replaceScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 3 {
		ts.Fatalf("usage: replace FILE OLD NEW")
	}
	old := regexp.MustCompile(regexp.QuoteMeta(args[1]))
	text := ts.ReadFile(args[0])
	if !old.MatchString(text) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(old.ReplaceAllLiteralString(text, args[2])), 0o600))
}

// actions FILE prints a plan's graph: a line for each action with its impact,
// flags and edges, then its changes and details; after those its undo and notes.
func actionsScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: actions FILE")
	}
	plan, err := kinds.ReadPlan([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	var out strings.Builder
	for _, action := range plan.Actions {
		describeAction(&out, "", action)
	}
	for _, action := range plan.Undo {
		describeAction(&out, "undo ", action)
	}
	for _, note := range plan.Notes {
		fmt.Fprintf(&out, "note %s: %s\n", note.Resource, note.Text)
	}
	_, err = ts.Stdout().Write([]byte(out.String()))
	ts.Check(err)
}

func describeAction(out *strings.Builder, prefix string, action *schema.Action) {
	value := func(v any) []byte {
		text, _ := json.Marshal(schema.WithoutFingerprints(v), json.Deterministic(true))
		return text
	}
	fmt.Fprintf(out, "%s%s %s", prefix, action.ID, action.Impact)
	if action.Conditional {
		out.WriteString(" conditional")
	}
	if action.RecordOnly {
		out.WriteString(" recordOnly")
	}
	if len(action.Needs) > 0 {
		fmt.Fprintf(out, " needs %s", strings.Join(action.Needs, " "))
	}
	out.WriteString("\n")
	for _, change := range action.Changes {
		if change.From == nil {
			fmt.Fprintf(out, "  %s = %s\n", change.Path, value(change.To))
		} else {
			fmt.Fprintf(out, "  %s: %s -> %s\n", change.Path, value(change.From), value(change.To))
		}
	}
	for _, name := range schema.SortedKeys(action.Details) {
		fmt.Fprintf(out, "  (%s: %s)\n", name, action.Details[name])
	}
}
