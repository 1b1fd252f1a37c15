package e2e

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/schema"
)

// TestModelScripts runs the scripts that pin what a spec compiles to.
func TestModelScripts(t *testing.T) {
	runScripts(t, "compile/model", testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"model": modelScriptCommand},
	})
}

// model PLAN FIELD... prints those fields of each resource of a plan, and the plan's outputs if it has any.
func modelScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: model PLAN FIELD...")
	}
	var plan struct {
		Resources map[string]schema.Props `json:"resources"`
		Outputs   schema.Props            `json:"outputs"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &plan))
	show := func(name string, fields schema.Props) {
		text, err := json.Marshal(fields, json.Deterministic(true))
		ts.Check(err)
		_, _ = fmt.Fprintf(ts.Stdout(), "%s: %s\n", name, text)
	}
	for _, address := range schema.SortedKeys(plan.Resources) {
		fields := schema.Props{}
		for name, value := range plan.Resources[address] {
			if slices.Contains(args[1:], name) {
				fields[name] = value
			}
		}
		show(address, fields)
	}
	if len(plan.Outputs) > 0 {
		show("outputs", plan.Outputs)
	}
}
