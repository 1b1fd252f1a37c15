package schema

import (
	"crypto/sha256"
	"encoding/json/jsontext"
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

func TestPlanInPiecesIsThePlainEncoding(t *testing.T) {
	for _, n := range []int{0, 1, pieceSize, pieceSize + 1, 70 * pieceSize} {
		plan := planOfSize(n, "spec.cue:1")
		want, err := json.Marshal(plan, json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Encode(plan); err != nil || string(got) != string(want)+"\n" {
			t.Errorf("%d resources: the encoding differs (error: %v)", n, err)
		}
		bare, err := json.Marshal(planOfSize(n, ""), json.Deterministic(true))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := plan.ComputeDigest(); err != nil || got != fmt.Sprintf("sha256:%x", sha256.Sum256(bare)) {
			t.Errorf("%d resources: the digest differs (error: %v)", n, err)
		}
	}
}

func TestChangeEncodesAsItsFields(t *testing.T) {
	values := []any{nil, "", "text", "\xff", false, 0.0, 1e21, []any{}, Props{}, Props{"b": nil, "a": []any{"${{ r.id }}"}}, "${{ secret.env.A }}"}
	for _, from := range values {
		for _, to := range values {
			path := Path{"config", "limits.cpu"}
			want, _ := Encode(wireChange{path, ToWire(from), ToWire(to)})
			if got, err := Encode(Change{path, from, to}); err != nil || string(got) != string(want) {
				t.Errorf("got %s (error: %v), want %s", got, err, want)
			}
		}
	}
}
