package e2e

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

func TestAnalyze(t *testing.T) {
	runScripts(t, "analyze", testscript.Params{Cmds: map[string]func(*testscript.TestScript, bool, []string){"record": recordScriptCommand}})
}

// record PLAN EXPORT writes the state that a stack's first plan would leave. Each reference gets a value of the right form.
func recordScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: record PLAN EXPORT")
	}
	plan, err := kinds.ReadPlan([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	state := exportOf(plan)
	for address, record := range state.Records {
		record.Outputs = map[string]string{"id": record.ID, "portID": "port-" + address, "ipv4": "10.0.0.9", "address": "203.0.113.9"}
	}
	for _, record := range state.Records {
		record.Resource = kinds.Fold(record.Resource, state.Resolve)
	}
	export, err := schema.Encode(state)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), export, 0o600))
}
