package e2e

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// TestComments holds what a reviewer is shown for ordinary pull requests. Each script starts with main.cue applied.
func TestComments(t *testing.T) {
	runScripts(t, "comments", testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"applied": appliedScriptCommand},
		Setup: func(env *testscript.Env) error {
			spec, err := os.ReadFile(filepath.Join(scriptDir("comments"), "main.cue"))
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(env.WorkDir, "spec.cue"), spec, 0o600)
		},
	})
}

func TestPullRequestsPageQuotesAComment(t *testing.T) {
	page, pageErr := os.ReadFile(filepath.Join(repoRoot, "docs", "pull-requests.md"))
	script, scriptErr := os.ReadFile(filepath.Join(scriptDir("comments"), "rolling-upgrade.txtar"))
	if err := errors.Join(pageErr, scriptErr); err != nil {
		t.Fatal(err)
	}
	quoted := regexp.MustCompile("(?s)````markdown\n(.*?)````").FindSubmatch(page)
	if quoted == nil || !bytes.Contains(script, quoted[1]) {
		t.Errorf("the page does not quote the comment of the rolling upgrade:\n%s", script)
	}
}

func TestREADMEQuotesAComment(t *testing.T) {
	var quoted strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^> ?(.*\n)`).FindAllStringSubmatch(readRepoFile(t, "README.md"), -1) {
		quoted.WriteString(line[1])
	}
	script := readRepoFile(t, "testdata/script/analyze/readme.txtar")
	if quoted.Len() == 0 || !strings.Contains(script, quoted.String()) {
		t.Errorf("the README does not quote the comment of this script:\n%s", script)
	}
}

// applied [OBSERVATIONS] makes the state an export in which spec.cue is in force, with what a check then saw.
func appliedScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 1 {
		ts.Fatalf("usage: applied [OBSERVATIONS]")
	}
	ts.Check(ts.Exec("plan", "compile", "spec.cue"))
	plan, err := kinds.ReadPlan([]byte(ts.ReadFile("stdout")))
	ts.Check(err)
	state := exportOf(plan)
	if len(args) == 1 {
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &state.Observations))
	}
	data, err := schema.Encode(state)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("state.json"), data, 0o600))
	ts.Setenv("PLAN_STATE", "state.json")
}

// exportOf returns the state that a first plan with no references leaves.
func exportOf(plan *schema.Plan) *schema.State {
	state := schema.NewState(plan.Stack)
	state.Lineage, state.Serial, state.Outputs = "4f1c2a9e7b3d5c60", 1, plan.Outputs
	for address, resource := range plan.Resources {
		state.Records[address] = &schema.Record{
			Resource: resource, ID: resource.Name, Token: address, Status: resource.State,
			Placement: schema.Placement{Connection: schema.ConnectionOf(plan.Connections, resource.Connection, resource.Kind)},
		}
	}
	return state
}
