//go:build lab

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/testdata/decortserver"
)

var secretsSeed = flag.Uint64("secrets.seed", 1, "the seed of the markers' values and forms")

type scriptCommands = map[string]func(*testscript.TestScript, bool, []string)

// TestLabSecrets plants markers on every platform, as secrets and by hand, and looks for them in all that plan prints and writes.
func TestLabSecrets(t *testing.T) {
	t.Parallel()
	runners := map[string]func(*testing.T, string){
		"lxd": func(t *testing.T, area string) {
			runScripts(t, area, withMarkers(testscript.Params{Setup: setUpLXD, Cmds: lxdCommands()}))
		},
		"openstack": func(t *testing.T, area string) { runScripts(t, area, withMarkers(withOpenStack(testscript.Params{}))) },
		"host":      func(t *testing.T, area string) { runBridgeScripts(t, area, withMarkers(testscript.Params{})) },
		"decort": func(t *testing.T, area string) {
			commands := scriptCommands{"decort": decortScriptCommand}
			runScripts(t, area, withMarkers(testscript.Params{Setup: setUpDECORTWithMarker, Cmds: commands}))
		},
	}
	for _, platform := range kinds.Platforms() {
		t.Run(platform.Name, func(t *testing.T) {
			t.Parallel()
			if runners[platform.Name] == nil {
				t.Fatal("no script plants markers on this platform")
			}
			runners[platform.Name](t, "secrets/"+platform.Name)
		})
	}
}

// setUpDECORTWithMarker adds $CLOUD_SECRET, which that server puts into every reply that has room for it.
func setUpDECORTWithMarker(env *testscript.Env) error {
	env.Setenv("CLOUD_SECRET", decortserver.Marker)
	return setupDECORT(env)
}

type plantingKey struct{}

// withMarkers adds the commands of a [planting]. A script goes on after a leak, and fails with all of them at its end.
func withMarkers(params testscript.Params) testscript.Params {
	setup, others := params.Setup, params.Cmds
	params.Cmds = scriptCommands{}
	maps.Copy(params.Cmds, others)
	for name, command := range map[string]func(*planting, *testscript.TestScript, []string){
		"secrets": (*planting).setSecrets, "hidden": (*planting).hide, "byhand": (*planting).plantByHand,
		"run": (*planting).expect, "tour": (*planting).tour, "revealed": (*planting).revealed, "covered": (*planting).covered,
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			if neg || len(args) == 0 {
				ts.Fatalf("%s takes arguments and no !", name)
			}
			command(ts.Value(plantingKey{}).(*planting), ts, args)
		}
	}
	params.Setup = func(env *testscript.Env) error {
		p := &planting{random: rand.New(rand.NewPCG(*secretsSeed, 0)), commands: others, done: map[string]bool{}, leaks: map[string]string{}}
		env.Values[plantingKey{}] = p
		env.T().Log("repeat with -secrets.seed", *secretsSeed)
		env.Defer(func() {
			if len(p.leaks) > 0 {
				env.T().Fatal(fmt.Sprintf("with -secrets.seed %d:\n%s", *secretsSeed, strings.Join(slices.Sorted(maps.Values(p.leaks)), "\n")))
			}
		})
		if setup == nil {
			return nil
		}
		return setup(env)
	}
	return params
}

// A planting is what one script has planted, and where it has turned up.
type planting struct {
	random   *rand.Rand
	commands scriptCommands
	markers  []marker
	// drifted are the markers that the last byhand put into managed fields.
	drifted []marker
	// done holds the commands that have run, and the fields that have been planted.
	done  map[string]bool
	leaks map[string]string // by marker and place
}

// run STATUS ARG... runs plan, which must exit with that status, and searches all that it prints and writes.
// The plan that a compile prints becomes plan.json.
func (p *planting) expect(ts *testscript.TestScript, args []string) {
	status, err := strconv.Atoi(args[0])
	ts.Check(err)
	p.run(ts, args[1:], status)
	p.searchFiles(ts)
	if args[1] == "exec" && !slices.Contains(args, "--dry-run") {
		p.noteSecretFields(ts)
	}
}

func (p *planting) run(ts *testscript.TestScript, args []string, statuses ...int) {
	line, status := "plan "+strings.Join(args, " "), 0
	ts.Logf("%s", line)
	err := ts.Exec("plan", args...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	p.search(line, ts.ReadFile("stdout")+ts.ReadFile("stderr"), p.markers)
	if !slices.Contains(statuses, status) {
		ts.Fatalf("%s: exit status %d, want %v", line, status, statuses)
	}
	if args[0] == "compile" && status == 0 {
		ts.Check(os.WriteFile(ts.MkAbs("plan.json"), []byte(ts.ReadFile("stdout")), 0o600))
	}
	command, _ := findCommand(ts, args...)
	p.done[command.CommandPath()] = true
}

func findCommand(ts *testscript.TestScript, args ...string) (command *cobra.Command, formats []string) {
	command, _, err := cli.Commands().Find(args)
	ts.Check(err)
	if complete, hasFormats := command.GetFlagCompletionFunc("format"); hasFormats {
		formats, _ = complete(command, nil, "")
	}
	return command, formats
}

// tour ARG... runs every command that changes no object, in every format. The arguments are those of a compile.
// It leaves the plan of a live compile in plan.json.
func (p *planting) tour(ts *testscript.TestScript, spec []string) {
	run := func(line string, statuses ...int) { p.run(ts, strings.Fields(line), append(statuses, 0)...) }
	specs := strings.Join(spec, " ")
	for _, command := range []string{"check", "status", "history", "output"} {
		run(command, exitNo)
		run(command+" --json", exitNo)
	}
	run("cancel", exitError)
	run("state export")
	copied := fmt.Sprintf("copy-%d.db", len(p.markers))
	run("state copy .plan/state.db " + copied + " --json")
	for _, op := range schema.Ops() {
		line := "compile --op " + string(op)
		switch op {
		case schema.OpApply:
			continue
		case schema.OpRollback:
			line += " --to 1"
		}
		run(line)
		run(line + " --live")
	}
	run("vet " + specs)
	run("compile --rollback " + specs)
	run("exec --dry-run --json plan.json", exitStale)
	run("compile --live --rollback " + specs)
	run("exec --dry-run plan.json")
	for _, line := range []string{"show plan.json", "analyze plan.json", "review plan.json --policy builtin:baseline"} {
		_, formats := findCommand(ts, strings.Fields(line)[0])
		for _, format := range formats {
			run(line+" --format "+format, exitNo)
		}
	}
	plan := readLastPlan(ts)
	first := schema.SortedKeys(plan.Resources)[0]
	run("show plan.json --why " + first)
	run(fmt.Sprint("history --json ", plan.Basis.Serial))
	run("history " + first)
	run("state prune --keep 1 --state " + copied)
	run("state rename " + plan.Stack + " renamed --state " + copied)
	run("state rename renamed " + plan.Stack + " --state " + copied)
	run("compile --live " + specs)
	p.searchFiles(ts)
}

func readLastPlan(ts *testscript.TestScript) *schema.Plan {
	plan, err := kinds.ReadPlan([]byte(ts.ReadFile("plan.json")))
	ts.Check(err)
	return plan
}

// revealed all|none checks that check --reveal shows all or none of what the last byhand put into managed fields, and never a secret.
func (p *planting) revealed(ts *testscript.TestScript, args []string) {
	hidden := p.markers
	if args[0] == "all" {
		hidden = slices.DeleteFunc(slices.Clone(p.markers), func(m marker) bool { return !m.secret })
	}
	for _, format := range []string{"--json=false", "--json"} {
		statusScriptCommand(ts, false, []string{strconv.Itoa(exitNo), "plan", "check", "--reveal", format})
		shown := ts.ReadFile("stdout")
		p.search("plan check --reveal "+format, shown+ts.ReadFile("stderr"), hidden)
		for _, m := range p.drifted {
			if args[0] == "all" && !strings.Contains(shown, m.spellings[0]) {
				ts.Fatalf("plan check --reveal %s does not show %s", format, m.origin)
			}
		}
	}
	p.searchFiles(ts)
}

var secretVariable = regexp.MustCompile(`secret\.env\.(([A-Z]+)_\w+)`)

// secrets FILE [REGEXP] gives a new marker to each variable FORM_NAME that a spec has as a secret, or to those that match.
func (p *planting) setSecrets(ts *testscript.TestScript, args []string) {
	wanted := regexp.MustCompile(strings.Join(args[1:], "|"))
	set := map[string]bool{}
	for _, match := range secretVariable.FindAllStringSubmatch(ts.ReadFile(args[0]), -1) {
		if name, form := match[1], match[2]; wanted.MatchString(name) && !set[name] {
			text, m := p.newMarker(ts, strings.ToLower(form), "the secret "+name)
			m.secret, set[name] = true, true
			p.markers = append(p.markers, m)
			ts.Setenv(name, text)
		}
	}
}

// hidden TEXT... makes markers of secrets that the script has chosen itself.
func (p *planting) hide(_ *testscript.TestScript, texts []string) {
	for _, text := range texts {
		p.markers = append(p.markers, marker{origin: "the secret " + text, secret: true, spellings: spellings(text)})
	}
}

var handPlaceholder = regexp.MustCompile(`<(\+?)([\w.]+):(\w+)>`)

// byhand FILE runs each line of a file, which is KIND COMMAND ARG... and may end in JSON, with a new marker for each <FIELD:FORM>.
// <+FIELD:FORM> is one in a place that no spec names, so check has nothing to reveal of it.
func (p *planting) plantByHand(ts *testscript.TestScript, args []string) {
	p.drifted = nil
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		head, body, hasBody := strings.Cut(strings.TrimSpace(line), " {")
		words := strings.Fields(os.Expand(head, ts.Getenv))
		kind, command := words[0], words[1:]
		fill := func(text string, spell func(string) string) string {
			return handPlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
				match := handPlaceholder.FindStringSubmatch(placeholder)
				managed, field, form := match[1] == "", match[2], match[3]
				text, m := p.newMarker(ts, form, fmt.Sprintf("%s %s of %s", kind, placeholder, args[0]))
				p.markers, p.done[plantedByHand(kind, field)] = append(p.markers, m), true
				if managed {
					p.drifted = append(p.drifted, m)
				}
				return spell(text)
			})
		}
		for i, word := range command {
			command[i] = fill(word, func(text string) string { return text })
		}
		if hasBody {
			command = append(command, fill("{"+body, insideJSON))
		}
		if scripted := p.commands[command[0]]; scripted != nil {
			scripted(ts, false, command[1:])
		} else {
			ts.Check(ts.Exec(command[0], command[1:]...))
		}
	}
}
