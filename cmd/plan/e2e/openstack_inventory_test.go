//go:build lab

package e2e

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var labCollections = map[string]string{
	"servers": "compute/servers", "flavors": "compute/flavors", "keypairs": "compute/os-keypairs",
	"networks": "network/networks", "subnets": "network/subnets", "routers": "network/routers", "ports": "network/ports",
	"security_groups": "network/security-groups", "floatingips": "network/floatingips",
	"volumes": "volumev3/volumes", "images": "image/images", "roles": "identity/roles",
	"loadbalancers": "load-balancer/loadbalancers", "listeners": "load-balancer/listeners", "pools": "load-balancer/pools",
	"healthmonitors": "load-balancer/healthmonitors",
}

// labNeighbours are the collections whose names appear in the lines of another.
var labNeighbours = map[string][]string{
	"routers": {"networks", "ports"}, "ports": {"servers", "networks", "security_groups"},
	"floatingips": {"networks", "ports", "servers"}, "volumes": {"servers"},
}

// A labObject has the fields of any object that the tests look at.
type labObject struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Project      string            `json:"project_id"`
	Status       string            `json:"status"`
	Provisioning string            `json:"provisioning_status"`
	Metadata     map[string]string `json:"metadata"`
	Tags         []string          `json:"tags"`
	Key          string            `json:"key_name"`
	Flavor       struct {
		Name string `json:"original_name"`
	} `json:"flavor"`
	Keypair     *labObject `json:"keypair"`
	Size        int        `json:"size"`
	Attachments []struct {
		Server string `json:"server_id"`
	} `json:"attachments"`
	Network string `json:"network_id"`
	Pool    string `json:"floating_network_id"`
	Port    string `json:"port_id"`
	Address string `json:"floating_ip_address"`
	Device  string `json:"device_id"`
	Owner   string `json:"device_owner"`
	// Groups are ids on a port, and structs on a server.
	Groups  []any      `json:"security_groups"`
	CIDR    string     `json:"cidr"`
	Gateway *labObject `json:"external_gateway_info"`
	Rules   []any      `json:"security_group_rules"`
}

func (c *labClient) list(kind string) ([]labObject, error) {
	path := labCollections[kind]
	if kind == "servers" || kind == "volumes" {
		path += "/detail"
	}
	reply, err := c.call(http.MethodGet, path, "")
	if err != nil {
		return nil, err
	}
	var envelope map[string]jsontext.Value
	var objects []labObject
	err = json.Unmarshal(reply, &envelope)
	err = errors.Join(err, json.Unmarshal(envelope[kind], &objects))
	// Nova lists a server for a moment after it has deleted it.
	return slices.DeleteFunc(objects, func(o labObject) bool { return o.Status == "DELETED" }), err
}

func (c *labClient) withIDs(text string) (_ string, err error) {
	return regexp.MustCompile(`\{[a-z_]+:[^{}"]+\}`).ReplaceAllStringFunc(text, func(match string) string {
		kind, name, _ := strings.Cut(strings.Trim(match, "{}"), ":")
		objects, failed := c.list(kind)
		for _, o := range objects {
			if o.Name == name || o.Address == name {
				return o.ID
			}
		}
		err = errors.Join(err, failed, fmt.Errorf("there is no %s", match))
		return match
	}), err
}

func repeatUntil(ts *testscript.TestScript, pattern string, read func() []byte) []byte {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		text := read()
		if regexp.MustCompile(pattern).Match(text) {
			return text
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s never matched: %s", pattern, text)
		}
	}
}

// inventory [COLLECTION...] prints one sorted line for each object of the project, without ids.
// It leaves out the default security group and the ports that belong to routers.
func inventoryScriptCommand(ts *testscript.TestScript, neg bool, shown []string) {
	if neg {
		ts.Fatalf("usage: inventory [COLLECTION...]")
	}
	p := projectOf(ts)
	kinds := []string{"servers", "keypairs", "networks", "subnets", "routers", "ports", "security_groups", "floatingips", "volumes", "loadbalancers"}
	objects, errs := make([][]labObject, len(kinds)), make([]error, len(kinds))
	var reading sync.WaitGroup
	for i, kind := range kinds {
		if len(shown) == 0 || slices.ContainsFunc(shown, func(s string) bool { return s == kind || slices.Contains(labNeighbours[s], kind) }) {
			reading.Go(func() { objects[i], errs[i] = p.member.list(kind) })
		}
	}
	reading.Wait()
	ts.Check(errors.Join(errs...))
	byID := map[string]labObject{}
	for _, o := range slices.Concat(objects...) {
		byID[o.ID] = o
	}
	delete(byID, "")

	var lines []string
	for i, kind := range kinds {
		for _, o := range objects[i] {
			if (len(shown) == 0 || slices.Contains(shown, kind)) && (o.Project == "" || o.Project == p.id) {
				if line := o.describe(kind, byID); line != "" {
					lines = append(lines, line+"\n")
				}
			}
		}
	}
	slices.Sort(lines)
	_, _ = fmt.Fprint(ts.Stdout(), strings.Join(lines, ""))
}

func (o labObject) describe(kind string, byID map[string]labObject) string {
	words := []string{strings.TrimSuffix(kind, "s"), o.Name}
	add := func(label, value string) {
		if value != "" {
			words = append(words, label+"="+value)
		}
	}
	var list []string
	switch kind {
	case "servers":
		words = append(words, o.Status, o.Flavor.Name)
		add("key", o.Key)
		add("tags", sortedWords(o.Tags))
	case "loadbalancers":
		words = append(words, o.Provisioning)
	case "keypairs":
		words[1] = o.Keypair.Name
	case "subnets":
		words = append(words, o.CIDR)
	case "routers":
		if o.Gateway != nil {
			add("gateway", byID[o.Gateway.Network].Name)
		}
		for _, port := range byID {
			if port.Device == o.ID && port.Owner == "network:router_interface" {
				list = append(list, byID[port.Network].Name)
			}
		}
		add("joins", sortedWords(list))
	case "ports":
		if strings.HasPrefix(o.Owner, "network:") {
			return ""
		}
		add("server", cmp.Or(byID[o.Device].Name, o.Device))
		add("network", byID[o.Network].Name)
		for _, id := range o.Groups {
			list = append(list, byID[id.(string)].Name)
		}
		add("groups", sortedWords(list))
	case "security_groups":
		if o.Name == "default" {
			return ""
		}
		add("rules", fmt.Sprint(len(o.Rules)))
	case "floatingips":
		add("pool", byID[o.Pool].Name)
		add("server", byID[byID[o.Port].Device].Name)
	case "volumes":
		words = append(words, o.Status, fmt.Sprintf("%dGB", o.Size))
		for _, attachment := range o.Attachments {
			add("server", byID[attachment.Server].Name)
		}
	}

	text, _, marked := strings.Cut(o.Description, "[plan:")
	add("description", strings.TrimSpace(text))
	var meta []string
	for key, value := range o.Metadata {
		if key == "plan:mark" {
			marked = true
		} else if key != "attached_mode" {
			meta = append(meta, key+":"+value)
		}
	}
	add("meta", sortedWords(meta))
	if marked {
		words = append(words, "marked")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
