package decort

import (
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// The session has no client, so a driver that went on would panic.
func TestATargetThatDoesNotDecodeIsNotActedOn(t *testing.T) {
	for name, target := range map[string]driver.Target{
		"props":        {Want: &schema.Resource{Props: schema.Props{"description": "caf\xe9"}}},
		"pending call": {Want: &schema.Resource{}, Facts: map[string]string{pendingFact: `{"call": "k8s/cre`}},
		"hardware":     {Want: &schema.Resource{}, Facts: map[string]string{decort.GroupFact("main"): `{"sepID": "x"}`}},
	} {
		if _, err := (&session{}).Act(t.Context(), &driver.Step{Target: target, Action: &schema.Action{Verb: schema.Create}}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
