package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

func TestOneChangeAmongAThousandIsShort(t *testing.T) {
	const spec = `import "list"
		stack: "fleet"
		resources: {for i in list.Range(0, 1000, 1) {"web\(i)": {kind: "lxd.instance", source: "busybox", config: "limits.cpu": *1 | int}}}
	`
	export := filepath.Join(t.TempDir(), "state.json")
	first, err := kinds.ReadPlan([]byte(succeed(t, spec, "compile", "--state", export+".db", "-")))
	if err != nil {
		t.Fatal(err)
	}
	state := schema.NewState("fleet")
	for address, resource := range first.Resources {
		state.Records[address] = &schema.Record{Resource: resource, Status: "running", Placement: schema.Placement{Connection: schema.Connection{Kind: "lxd"}}}
	}
	data, err := schema.Encode(state)
	if err == nil {
		err = os.WriteFile(export, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}

	plan := succeed(t, spec+`resources: web7: config: "limits.cpu": 4`, "compile", "--state", export, "-")
	for _, format := range []string{"text", "markdown", "dot", "mermaid"} {
		if shown := succeed(t, plan, "show", "--format", format, "-"); strings.Count(shown, "\n") >= 20 || !strings.Contains(shown, "web7") {
			t.Errorf("%s:\n%s", format, shown)
		}
	}
}
