package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const shownSpec, shownState = repoRoot + "/testdata/script/show/shop.cue", repoRoot + "/testdata/script/show/shop.json"

// This is not with the scripts, since the library would slow each of their thousands of starts.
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
	spec, state := shownSpec, shownState
	const withReferences = `stack: "shop"
		connections: lab: {kind: "lxd", project: "lab", key: "${{ secret.env.KEY }}", cert: "c.pem", address: "https://localhost"}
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
	plan := succeed(t, "", "compile", "--state", shownState, shownSpec)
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
