package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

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

func TestPlansFitTheirJSONSchema(t *testing.T) {
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:plan", parse(succeed(t, "", "schema"))); err != nil {
		t.Fatal(err)
	}
	format, err := compiler.Compile("urn:plan")
	if err != nil {
		t.Fatal(err)
	}
	spec, state := filepath.Join(scriptDir("show"), "shop.cue"), filepath.Join(scriptDir("show"), "shop.json")
	const withReferences = `stack: "shop"
		connections: lab: {kind: "lxd", project: "lab", key: "${{ secret.env.KEY }}", cert: "c.pem", address: "https://lxd.example.org"}
		resources: {
			br0: {kind: "host.bridge", cidr: "10.244.1.0/24"}
			one: {kind: "lxd.instance", source: "busybox", config: "user.gateway": br0.#out.gateway}
			two: {kind: "lxd.instance", source: "busybox", config: "user.peer": "http://\(one.#out.ipv4)"}
		}
		outputs: {address: resources.two.#out.ipv4, all: [resources.br0.#out.gateway, 1]}`
	for _, args := range [][]string{{spec}, {spec, "--rollback"}, {spec, "--only", "db"}, {"--op", "destroy"}, {"--op", "suspend"}, {"--op", "abandon"}, {"-"}} {
		plan := succeed(t, withReferences, append([]string{"compile", "--state", state}, args...)...)
		if err := format.Validate(parse(plan)); err != nil {
			t.Errorf("%v: %v", args, err)
		}
		if format.Validate(parse(strings.Replace(plan, `"needs"`, `"wants"`, 1))) == nil {
			t.Errorf("%v: an action with a wrong key fits too", args)
		}
	}
}

func TestDocsQuoteRealOutput(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(repoRoot, "docs", "plan.md"))
	if err != nil {
		t.Fatal(err)
	}
	plan := succeed(t, "", "compile", "--state", filepath.Join(scriptDir("show"), "shop.json"), filepath.Join(scriptDir("show"), "shop.cue"))
	printed := succeed(t, plan, "show", "-") + succeed(t, plan, "show", "-", "--why", "site/app")
	blocks := strings.Split(string(page), "```text\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("docs/plan.md quotes no output")
	}
	for _, block := range blocks {
		quoted, _, _ := strings.Cut(block, "```")
		for line := range strings.Lines(quoted) {
			if !strings.Contains(printed, line) {
				t.Errorf("docs/plan.md has a line that plan show does not print: %s", line)
			}
		}
	}
}
