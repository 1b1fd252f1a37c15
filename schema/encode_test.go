package schema

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"testing"
)

func planOfSize(n int, source string) *Plan {
	plan := &Plan{Format: PlanFormat, Stack: "s", Resources: map[string]*Resource{}, Outputs: Outputs{"list": []any{}}}
	for i := range n {
		address := fmt.Sprint("r", i)
		config := Props{"peer": "at ${{ r0.ipv4 }} ", "empty": Props{}}
		plan.Resources[address] = &Resource{Name: address, Source: source, Props: Props{"config": config}}
		plan.Actions = append(plan.Actions, &Action{ID: address, Source: source, Changes: Diff(nil, config)})
	}
	plan.Undo = plan.Actions[:n/2]
	return plan
}

func TestDigestLeavesOutOnlyTheSources(t *testing.T) {
	bare, err := json.Marshal(planOfSize(3, ""), json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	plan := planOfSize(3, "spec.cue:1")
	got, err := plan.ComputeDigest()
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256(bare)); err != nil || got != want {
		t.Errorf("got %s (error: %v), want %s", got, err, want)
	}
	if plan.Resources["r0"].Source == "" || plan.Actions[0].Source == "" {
		t.Error("the plan has lost its sources")
	}
}
