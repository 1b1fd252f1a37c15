//go:build lab

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// wholeListings are the paths at which an administrator lists the project PROJECT, by the key of the reply.
var wholeListings = map[string]string{
	"servers": "compute/servers/detail?all_tenants=1&project_id=PROJECT", "server_groups": "compute/os-server-groups?all_projects=1",
	"volumes":  "volumev3/volumes/detail?all_tenants=1&project_id=PROJECT",
	"networks": "network/networks?project_id=PROJECT", "subnets": "network/subnets?project_id=PROJECT",
	"routers": "network/routers?project_id=PROJECT", "ports": "network/ports?project_id=PROJECT",
	"security_groups": "network/security-groups?project_id=PROJECT", "floatingips": "network/floatingips?project_id=PROJECT",
	"loadbalancers": "load-balancer/loadbalancers?project_id=PROJECT", "listeners": "load-balancer/listeners?project_id=PROJECT",
	"pools": "load-balancer/pools?project_id=PROJECT", "healthmonitors": "load-balancer/healthmonitors?project_id=PROJECT",
}

var (
	// passingField matches the fields that hold times, counters and ids of other forms, and plan's mark.
	// A server's addresses are Nova's copy of what its ports and floating addresses say, which lags behind.
	passingField = regexp.MustCompile(`^(links|addresses|created|updated|.*_at|revision_number|standard_attr_id|.*:reservation_id|.*:instance_name|plan:mark)$`)
	markInText   = regexp.MustCompile(` ?\[plan:[^]]*\]`)
	anyUUID      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// listings prints every field of every object of the project, one to a line, with names in the place of ids.
func listingsScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: listings")
	}
	fmt.Fprint(ts.Stdout(), strings.Join(listings(ts, func(text string) string { return text }), ""))
}

// listings returns the lines in order. Each name and value passes through tidy.
func listings(ts *testscript.TestScript, tidy func(string) string) []string {
	p := projectOf(ts)
	objects, names := map[string][]map[string]any{}, map[string]string{}
	read := func(key, path string) {
		reply, err := p.admin.call(http.MethodGet, strings.Replace(path, "PROJECT", p.id, 1), "")
		ts.Check(err)
		var listing map[string][]map[string]any
		ts.Check(json.Unmarshal(reply, &listing))
		for _, o := range listing[key] {
			if o["project_id"] == nil || o["project_id"] == p.id {
				objects[key] = append(objects[key], o)
				names[o["id"].(string)] = tidy(fmt.Sprintf("<%s %v>", key, o["name"]))
			}
		}
	}
	for key, path := range wholeListings {
		read(key, path)
	}
	for _, pool := range objects["pools"] {
		read("members", fmt.Sprintf("load-balancer/pools/%s/members", pool["id"]))
	}
	named := func(text string) string {
		return tidy(anyUUID.ReplaceAllStringFunc(markInText.ReplaceAllString(text, ""), func(id string) string {
			if name, known := names[id]; known {
				return name
			}
			return "<id>"
		}))
	}
	var lines []string
	for _, all := range objects {
		for _, o := range all {
			for _, field := range fieldsOf(o, named) {
				lines = append(lines, names[o["id"].(string)]+" "+field+"\n")
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// fieldsOf spells an object's fields as KEY=VALUE, in order. Lists are sorted too, since the cloud keeps no order.
func fieldsOf(object map[string]any, named func(string) string) (fields []string) {
	var spell func(value any) string
	spell = func(value any) string {
		switch value := value.(type) {
		case map[string]any:
			return "{" + strings.Join(fieldsOf(value, named), " ") + "}"
		case []any:
			var items []string
			for _, item := range value {
				items = append(items, spell(item))
			}
			return "[" + sortedWords(items) + "]"
		}
		return named(fmt.Sprint(value))
	}
	for key, value := range object {
		if !passingField.MatchString(key) {
			fields = append(fields, key+"="+spell(value))
		}
	}
	slices.Sort(fields)
	return fields
}
