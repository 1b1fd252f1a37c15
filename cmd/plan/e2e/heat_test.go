//go:build lab

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLabHeat pins what the real Heat does with a nested stack, which docs/heat-comparison.md compares with plan, and adopts one.
func TestLabHeat(t *testing.T) {
	t.Parallel()
	runScripts(t, "heat", withOpenStack(testscript.Params{Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"heat": heatScriptCommand, "listings": listingsScriptCommand,
	}}))
}

// TestSlowHeat imports what the real Heat makes. CI has no time for it.
func TestSlowHeat(t *testing.T) {
	t.Parallel()
	runScripts(t, "heat-slow", withOpenStack(testscript.Params{Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"heat": heatScriptCommand, "listings": listingsScriptCommand,
	}}))
}

// TestSlowHeatConversions creates each template with the real Heat and as its conversion. CI has no time for it.
func TestSlowHeatConversions(t *testing.T) {
	t.Parallel()
	runScripts(t, "heat-convert", withOpenStack(testscript.Params{Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"meaning": meaningScriptCommand,
	}}))
}

func heatStack(ts *testscript.TestScript) string {
	return "orchestration/stacks/shop/" + ts.Getenv("STACK_ID")
}

// heat OPERATION [rollback] [PARAMETER=VALUE...] starts an operation on the stack of shop.yaml, and prints
// the status that it ends in, with the reason. With "!" Heat must refuse it, and the refusal is printed.
// "heat resources" prints the status of each resource, and "heat ids" its id.
func heatScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) == 0 {
		ts.Fatalf("usage: heat OPERATION [rollback] [PARAMETER=VALUE...]")
	}
	client, operation := projectOf(ts).member, args[0]
	if operation == "resources" || operation == "ids" {
		printHeatResources(ts, operation == "ids")
		return
	}
	path := heatStack(ts)
	var reply []byte
	var err error
	switch operation {
	case "create":
		reply, err = client.call(http.MethodPost, "orchestration/stacks", heatRequest(ts, "shop", args[1:]))
		ts.Setenv("STACK_ID", replyField(reply, "id"))
	case "update":
		_, err = client.call(http.MethodPut, path, heatRequest(ts, "", args[1:]))
	case "delete":
		_, err = client.call(http.MethodDelete, path, "")
	case "abandon":
		_, err = client.call(http.MethodDelete, path+"/abandon", "")
	default:
		_, err = client.call(http.MethodPost, path+"/actions", fmt.Sprintf(`{%q: null}`, operation))
	}
	if neg && err == nil {
		ts.Fatalf("Heat accepted it")
	} else if neg {
		fmt.Fprintln(ts.Stdout(), err)
		return
	}
	ts.Check(err)

	action := strings.ToUpper(operation)
	if slices.Contains(args, "rollback") {
		action = "ROLLBACK"
	}
	awaitHeat(ts, action)
}

func awaitHeat(ts *testscript.TestScript, action string) {
	var status string
	for deadline := time.Now().Add(15 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		reply, err := projectOf(ts).member.call(http.MethodGet, heatStack(ts)+"?resolve_outputs=false", "")
		ts.Check(err)
		if status = replyField(reply, "stack_status"); status == action+"_COMPLETE" || status == action+"_FAILED" {
			fmt.Fprintf(ts.Stdout(), "%s: %s\n", status, replyField(reply, "stack_status_reason"))
			return
		}
	}
	ts.Fatalf("the stack is still %s", status)
}

func heatRequest(ts *testscript.TestScript, name string, words []string) string {
	request := struct {
		Name            string            `json:"stack_name,omitzero"`
		Template        string            `json:"template"`
		Files           map[string]string `json:"files"`
		Parameters      map[string]string `json:"parameters"`
		DisableRollback bool              `json:"disable_rollback"`
	}{
		name, ts.ReadFile("shop.yaml"), map[string]string{}, map[string]string{}, !slices.Contains(words, "rollback"),
	}
	templates, err := filepath.Glob(ts.MkAbs("[a-z]*.yaml"))
	ts.Check(err)
	for _, path := range templates {
		request.Files[filepath.Base(path)] = ts.ReadFile(path)
	}
	for _, word := range words {
		if key, value, ok := strings.Cut(word, "="); ok {
			request.Parameters[key] = value
		}
	}
	body, err := json.Marshal(request)
	ts.Check(err)
	return string(body)
}

func printHeatResources(ts *testscript.TestScript, ids bool) {
	reply, err := projectOf(ts).member.call(http.MethodGet, heatStack(ts)+"/resources?nested_depth=2", "")
	ts.Check(err)
	var listing struct {
		Resources []struct {
			Name   string `json:"resource_name"`
			Status string `json:"resource_status"`
			ID     string `json:"physical_resource_id"`
		} `json:"resources"`
	}
	ts.Check(json.Unmarshal(reply, &listing))
	var lines []string
	for _, resource := range listing.Resources {
		if ids {
			resource.Status = resource.ID
		}
		lines = append(lines, resource.Name+" "+resource.Status)
	}
	slices.Sort(lines)
	fmt.Fprintln(ts.Stdout(), strings.Join(lines, "\n"))
}
