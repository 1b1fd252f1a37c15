package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/planner"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A cloudEdit is one change to an object that runs, with the worst impact that its plan has to show.
type cloudEdit struct {
	field, before, after string
	want                 schema.Impact
}

// cloudSamples hold, for each kind, what every resource of the edits has. Defaults give way to an edit.
var cloudSamples = map[string]string{
	"openstack.keypair":       `publicKey: *"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDVh/JhfYEjGSDwi/GM7Fwsi4bwY6u5GtvHEkidBzy3k" | _`,
	"openstack.floatingIP":    `pool: *"public" | _`,
	"openstack.loadBalancer":  `network: *"lan" | _`,
	"openstack.network":       ``,
	"openstack.port":          `network: *"lan" | _`,
	"openstack.router":        ``,
	"openstack.securityGroup": ``,
	"openstack.server":        `if _image {image: *"debian" | _}, if _flavor {flavor: *"small" | _}, _image: *true | bool, _flavor: *true | bool`,
	"openstack.serverGroup":   `policy: *"anti-affinity" | _`,
	"openstack.volume":        `size: *2 | _`,
	"decort.cluster":          `if _rg {rgID: *10 | _}, _rg: *true | bool, k8ciID: *5 | _, workers: *[{name: "main"}] | _, permanent: *true | _`,
}

func cloudEdits() map[string][]cloudEdit {
	const safe, disruptive, destructive = schema.Safe, schema.Disruptive, schema.Destructive
	// in edits one field, from and to CUE values, inside the text around it. "" leaves the field out.
	in := func(around, prefix string) func(field, from, to string, want schema.Impact) cloudEdit {
		return func(field, from, to string, want schema.Impact) cloudEdit {
			spell := func(value string) string {
				if value != "" {
					value = field + ": " + value
				}
				return fmt.Sprintf(around, value)
			}
			return cloudEdit{prefix + field, spell(from), spell(to), want}
		}
	}
	top := in("%s", "")
	subnet := in(`subnets: [{cidr: *"10.0.0.0/24" | _, %s}]`, "subnets.")
	pool := in(`subnets: [{cidr: "10.0.0.0/24", pools: [{start: *"10.0.0.10" | _, end: *"10.0.0.99" | _, %s}]}]`, "subnets.pools.")
	subnet6 := in(`subnets: [{cidr: "fd00::/64", %s}]`, "subnets.")
	const oneRoute = `[{destination: *"10.8.0.0/16" | _, nextHop: *"10.0.0.8" | _, %s}]`
	route, hostRoute := in("routes: "+oneRoute, "routes."), in(`subnets: [{cidr: "10.0.0.0/24", hostRoutes: `+oneRoute+"}]", "subnets.hostRoutes.")
	rule, icmp := in(`rules: [{%s}]`, "rules."), in(`rules: [{protocol: "icmp", icmpType: *3 | _, %s}]`, "rules.")
	nic := in(`nics: [{network: *"lan" | _, %s}]`, "nics.")
	disk := in(`newVolumes: [{name: *"a" | _, size: *1 | _, %s}]`, "newVolumes.")
	byRAM, onVolume := in(`_flavor: false, flavorRAM: *512 | _, %s`, ""), in(`bootFromVolume: true, volumeSize: *5 | _, %s`, "")
	master, group := in(`masters: {%s}`, "masters."), in(`workers: [{name: *"main" | _, %s}]`, "workers.")
	ready, limit, probe := in(`ready: {%s}`, "ready."), in(`ready: {tcp: 22, %s}`, "ready."), in(`ready: http: {port: *80 | _, %s}`, "ready.http.")
	pair := in(`allowedAddressPairs: [{ip: *"10.0.0.9" | _, %s}]`, "allowedAddressPairs.")
	listener := in(`listeners: [{port: *80 | _, protocol: *"HTTP" | _, %s}]`, "listeners.")
	member := in(`listeners: [{port: 80, members: [{address: *"10.0.0.5" | _, %s}]}]`, "listeners.members.")
	monitor := in(`listeners: [{port: 80, monitor: {type: *"HTTP" | _, %s}}]`, "listeners.monitor.")
	byName := in(`_rg: false, rgName: *"prod" | _, %s`, "")
	const lan, certificate = `cidr: "10.0.0.0/24", %s`, `"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"`

	return map[string][]cloudEdit{
		"openstack.floatingIP": {
			top("name", "", `"other"`, disruptive), top("state", "", `"absent"`, destructive), top("pool", "", `"other"`, destructive),
			top("port", "", `"a"`, disruptive), top("port", `"a"`, `"b"`, disruptive), top("port", `"a"`, "", disruptive),
		},
		"openstack.loadBalancer": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("timeout", "", `"1m"`, safe), top("state", "", `"absent"`, disruptive),
			top("network", "", `"other"`, disruptive), top("fixedIP", `"10.0.0.5"`, `"10.0.0.6"`, disruptive),
			top("provider", `"amphora"`, `"ovn"`, disruptive), top("flavor", `"a"`, `"b"`, disruptive),
			top("listeners", "", "[{port: 80}]", safe), top("listeners", "[{port: 80}]", "", disruptive),
			listener("port", "", "81", disruptive), listener("protocol", "", `"TCP"`, disruptive),
			listener("algorithm", "", `"LEAST_CONNECTIONS"`, safe), listener("persistence", "", `"SOURCE_IP"`, safe),
			in(`listeners: [{port: 80, protocol: "HTTP", persistence: "APP_COOKIE", %s}]`, "listeners.")("cookieName", `"a"`, `"b"`, safe),
			in(`listeners: [{port: 443, protocol: "TERMINATED_HTTPS", %s}]`, "listeners.")("certificate", `"https://keys.example/a"`, `"https://keys.example/b"`, safe),
			listener("allowedCIDRs", "", `["10.0.0.0/8"]`, disruptive), listener("allowedCIDRs", `["10.0.0.0/24"]`, `["10.0.0.0/8"]`, safe),
			listener("members", "", `["10.0.0.5"]`, safe), listener("members", `["10.0.0.5"]`, "", disruptive),
			member("address", "", `"10.0.0.6"`, disruptive), member("port", "", "81", disruptive),
			member("weight", "", "2", safe), member("weight", "", "0", disruptive), member("backup", "", "true", safe), member("monitorPort", "", "81", safe),
			listener("monitor", "", `"HTTP"`, safe), monitor("type", "", `"TCP"`, safe), monitor("path", "", `"/health"`, safe),
			monitor("expectedCodes", "", "204", safe), monitor("delay", "", "9", safe), monitor("timeout", "", "2", safe),
			monitor("maxRetries", "", "2", safe), monitor("maxRetriesDown", "", "2", safe),
		},
		"openstack.port": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("state", "", `"absent"`, disruptive),
			top("network", "", `"other"`, disruptive), top("macAddress", `"fa:16:3e:00:00:01"`, `"fa:16:3e:00:00:02"`, disruptive),
			top("subnet", `"10.0.0.0/24"`, `"10.0.1.0/24"`, disruptive), top("fixedIP", `"10.0.0.5"`, `"10.0.0.6"`, disruptive),
			top("securityGroups", `"a"`, `"a,b"`, safe), top("securityGroups", `"a"`, `"b"`, disruptive), top("portSecurity", "", "false", disruptive),
			top("allowedAddressPairs", "", `["10.0.0.9"]`, safe), top("allowedAddressPairs", `["10.0.0.9"]`, "", disruptive),
			pair("ip", "", `"10.0.0.8"`, disruptive), pair("mac", "", `"fa:16:3e:00:00:01"`, disruptive),
		},
		"openstack.keypair": {
			top("name", "", `"other"`, disruptive),
			top("publicKey", "", `"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"`, disruptive),
			top("state", "", `"absent"`, disruptive),
		},
		"openstack.network": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("state", "", `"absent"`, disruptive),
			top("mtu", "1400", "1300", disruptive), top("mtu", "1300", "1400", disruptive), top("mtu", "1400", "", safe),
			top("cidr", "", `"10.0.0.0/24"`, safe), top("cidr", `"10.0.0.0/24"`, `"10.0.0.0/23"`, disruptive), top("cidr", `"10.0.0.0/24"`, "", disruptive),
			in(lan, "")("router", "", `externalNetwork: "a"`, safe), in(lan, "")("router", `externalNetwork: "a"`, "", disruptive),
			in(`cidr: "10.0.0.0/24", router: {%s}`, "router.")("externalNetwork", `"a"`, `"b"`, disruptive),
			top("subnets", `[{cidr: "10.0.0.0/24"}]`, `[{cidr: "10.0.1.0/24"}, {cidr: "10.0.0.0/24"}]`, safe),
			subnet("cidr", "", `"10.0.1.0/24"`, disruptive), subnet("name", "", `"main"`, safe),
			subnet("gateway", "", `"10.0.0.1"`, safe), subnet("gateway", `"10.0.0.9"`, "", disruptive), subnet("gateway", `"10.0.0.1"`, "", safe),
			subnet("gateway", "", `"10.0.0.9"`, disruptive), subnet("gateway", "", `"none"`, disruptive), subnet("gateway", `"none"`, "", disruptive),
			subnet("dhcp", "", "false", disruptive), subnet("dhcp", "false", "", disruptive),
			subnet("dns", `["10.0.0.2"]`, `["10.0.0.2", "10.0.0.3"]`, safe), subnet("dns", `["10.0.0.2"]`, `["10.0.0.3", "10.0.0.2"]`, disruptive),
			subnet("dns", "", `["10.0.0.2"]`, disruptive), subnet("dns", `["10.0.0.2"]`, "", disruptive),
			// A port keeps its address when the pools leave that out.
			subnet("pools", "", `[{start: "10.0.0.10", end: "10.0.0.20"}]`, safe), pool("start", "", `"10.0.0.50"`, safe), pool("end", "", `"10.0.0.50"`, safe),
			subnet("hostRoutes", "", fmt.Sprintf(oneRoute, ""), disruptive),
			hostRoute("destination", "", `"10.9.0.0/16"`, disruptive), hostRoute("nextHop", "", `"10.0.0.9"`, disruptive),
			subnet6("ipv6AddressMode", "", `"slaac"`, disruptive), subnet6("ipv6RAMode", `"slaac"`, "", disruptive),
			in(`cidr: "10.0.0.0/24", router: {%s}`, "router.")("name", `"a"`, `"b"`, disruptive), top("portSecurity", "true", "false", safe),
		},
		"openstack.router": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("state", "", `"absent"`, disruptive),
			top("externalNetwork", "", `"a"`, safe), top("externalNetwork", `"a"`, `"b"`, disruptive), top("externalNetwork", `"a"`, "", disruptive),
			top("networks", `["a"]`, `["b", "a"]`, safe), top("networks", `["a", "b"]`, `["a"]`, disruptive),
			top("routes", "", fmt.Sprintf(oneRoute, ""), disruptive), top("routes", fmt.Sprintf(oneRoute, ""), "", disruptive),
			route("destination", "", `"10.9.0.0/16"`, disruptive), route("nextHop", "", `"10.0.0.9"`, disruptive),
		},
		"openstack.securityGroup": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("state", "", `"absent"`, disruptive),
			top("denyEgress", "", "true", disruptive), top("denyEgress", "true", "", safe),
			top("rules", "", `[{port: 22}]`, safe), top("rules", `[{port: 22}]`, "", disruptive),
			top("rules", "", `[{direction: "egress", port: 443}]`, disruptive),
			rule("direction", "", `"egress"`, disruptive), rule("etherType", "", `"IPv6"`, disruptive),
			rule("protocol", `"tcp"`, `"any"`, safe), rule("protocol", `"tcp"`, `"udp"`, disruptive),
			rule("port", "80", `"80-90"`, safe), rule("port", `"80-90"`, "80", disruptive),
			rule("portMin", "80", "81", disruptive), rule("portMax", "80", "90", safe), rule("portMax", "90", "80", disruptive),
			icmp("icmpType", "", "8", disruptive), icmp("icmpCode", "", "4", disruptive), icmp("icmpCode", "4", "", safe),
			rule("remoteCIDR", `"10.0.0.0/24"`, `"10.0.0.0/8"`, safe), rule("remoteCIDR", `"10.0.0.0/8"`, `"10.0.0.0/24"`, disruptive),
			rule("remoteGroup", `"a"`, "", safe), rule("remoteGroup", `"a"`, `"b"`, disruptive),
		},
		"openstack.server": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("meta", "a: 1", "b: 2", safe), top("tags", `"a"`, `"b"`, safe),
			top("state", `"stopped"`, "", safe), top("state", "", `"stopped"`, disruptive), top("state", "", `"suspended"`, disruptive),
			top("state", "", `"paused"`, disruptive), top("state", "", `"absent"`, destructive),
			top("timeout", "", `"1m"`, safe), top("wait", "", "false", safe), top("imageExclude", "", `"old"`, safe),
			top("ready", "", "tcp: 22", safe), ready("tcp", "22", "80", safe), ready("console", `"a"`, `"b"`, safe), ready("http", "port: 80", "port: 81", safe),
			probe("port", "", "81", safe), probe("path", "", `"/health"`, safe), limit("timeout", "", `"1m"`, safe), limit("stableFor", "", `"1s"`, safe),
			top("reuseIPs", "", "true", safe), top("deleteFloatingIPs", "", "true", safe), onVolume("terminateVolume", "", "true", safe),
			top("flavor", "", `"large"`, disruptive), byRAM("flavorRAM", "", "1024", disruptive), byRAM("flavorInclude", "", `"m1"`, disruptive),
			top("securityGroups", `"a"`, `"a,b"`, safe), top("securityGroups", "", `"a"`, disruptive),
			top("volumes", "", `"a"`, safe), top("volumes", `"a"`, `"b"`, disruptive),
			top("autoIP", "", "false", disruptive), top("autoIP", "false", "", disruptive), in(`state: "stopped", %s`, "")("autoIP", "false", "", safe),
			top("floatingIPs", "[]", `"192.0.2.1"`, disruptive), top("floatingIPs", `"192.0.2.1"`, "[]", disruptive), top("floatingIPs", `"192.0.2.1"`, "", safe),
			top("floatingIPPools", `"a"`, `"a,b"`, safe), top("floatingIPPools", `"a"`, `"b"`, disruptive), top("floatingIPPools", "", `"a"`, disruptive),
			top("image", "", `"other"`, destructive), top("keyName", "", `"key"`, destructive), top("userData", "", `"text"`, destructive),
			top("configDrive", "", "true", destructive), top("availabilityZone", `"a"`, `"b"`, destructive), top("schedulerHints", "", `a: "b"`, destructive),
			top("serverGroup", "", `"a"`, destructive), top("replaceBy", "", `"rebuild"`, safe), onVolume("volumeType", "", `"a"`, destructive),
			in(`replaceBy: "rebuild", %s`, "")("image", "", `"other"`, destructive), top("newVolumes", "", `[{name: "a", size: 1}]`, destructive),
			disk("name", "", `"b"`, destructive), disk("size", "", "2", destructive), disk("type", "", `"a"`, destructive),
			disk("image", "", `"a"`, destructive), disk("snapshot", "", `"a"`, destructive), disk("terminate", "", "true", safe),
			{"bootFromVolume", "", "bootFromVolume: true, volumeSize: 5", destructive}, onVolume("volumeSize", "", "6", destructive),
			in("_image: false, %s", "")("bootVolume", `"a"`, `"b"`, destructive),
			top("network", `"a"`, `"b"`, disruptive), top("nics", `"net-name=a"`, `"net-name=a,net-name=b"`, safe),
			top("nics", `"net-name=a"`, `"net-name=b,net-name=a"`, disruptive), top("nics", `"net-name=a,net-name=b"`, `"net-name=b,net-name=a"`, destructive),
			nic("network", "", `"b"`, disruptive), nic("fixedIP", "", `"10.0.0.5"`, disruptive), nic("tag", "", `"a"`, destructive),
			in(`nics: [{%s}]`, "nics.")("port", `"a"`, `"b"`, disruptive),
		},
		"openstack.serverGroup": {
			top("name", "", `"other"`, disruptive), top("state", "", `"absent"`, disruptive),
			top("policy", "", `"affinity"`, disruptive), top("maxPerHost", "", "2", disruptive),
		},
		"openstack.volume": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("meta", "a: 1", "b: 2", safe), top("state", "", `"absent"`, destructive),
			top("size", "", "3", safe), top("size", "", "1", destructive), top("snapshot", `"a"`, `"b"`, destructive),
			top("type", `"a"`, `"b"`, destructive), top("image", `"a"`, `"b"`, destructive), top("availabilityZone", `"a"`, `"b"`, destructive),
		},
		"decort.cluster": {
			top("name", "", `"other"`, safe), top("description", "", `"text"`, safe), top("timeout", "", `"1m"`, safe), top("permanent", "false", "", safe),
			top("state", `"disabled"`, "", safe), top("state", "", `"stopped"`, disruptive), top("state", "", `"disabled"`, disruptive),
			top("state", "", `"absent"`, destructive), in("permanent: false, %s", "")("state", "", `"absent"`, disruptive),
			top("id", "7", "", safe), top("rgID", "", "11", destructive), top("k8ciID", "", "6", destructive),
			in(`_rg: false, accountID: 1, %s`, "")("rgName", `"a"`, `"b"`, destructive),
			byName("accountID", "1", "2", destructive), byName("accountName", `"a"`, `"b"`, destructive),
			top("networkPlugin", "", `"calico"`, destructive), top("vinsID", "1", "2", destructive), top("extnetID", "1", "2", destructive),
			top("extnetOnly", "", "true", destructive), top("withLB", "", "false", destructive), top("haLB", "", "true", destructive),
			top("additionalSANs", "", `["a.example"]`, destructive), top("oidcCert", "", certificate, destructive),
			top("initConfig", "", "a: 1", destructive), top("clusterConfig", "", "a: 1", destructive), top("joinConfig", "", "a: 1", destructive),
			top("kubeletConfig", "", "a: 1", destructive), top("kubeProxyConfig", "", "a: 1", destructive),
			top("masters", "", "count: 3", destructive), master("count", "3", "5", destructive), master("cpu", "", "4", destructive),
			master("ram", "", "4096", destructive), master("disk", "", "20", destructive), master("sepID", "", "1", destructive),
			master("pool", "", `"a"`, destructive), master("chipset", "", `"Q35"`, destructive),
			top("workers", "", `[{name: "main"}, {name: "more"}]`, safe), top("workers", `[{name: "main"}, {name: "more"}]`, "", destructive),
			group("count", "", "2", safe), group("count", "2", "", destructive), group("userData", "", "a: 1", disruptive),
			group("name", "", `"other"`, destructive), group("cpu", "", "2", destructive), group("ram", "", "2048", destructive),
			group("disk", "10", "20", destructive), group("sepID", "", "1", destructive), group("pool", "", `"a"`, destructive),
			group("labels", "", `a: "b"`, destructive), group("annotations", "", `a: "b"`, destructive),
			group("taints", "", `["a=b:NoSchedule"]`, destructive), group("chipset", "", `"Q35"`, destructive),
		},
	}
}

// TestEveryCloudFieldHasALabel fails for a new field until someone has decided, above, what changing it costs.
func TestEveryCloudFieldHasALabel(t *testing.T) {
	t.Parallel()
	edits := cloudEdits()
	for _, name := range managedKinds() {
		if !strings.HasPrefix(name, "openstack.") && !strings.HasPrefix(name, "decort.") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			for _, field := range pathsBelow("", kinds.Get(name).Fields()) {
				isCommon := field != "name" && field != "state" && (field == "migrateFrom" || schema.CommonDefinition.Fields().Get(field) != nil)
				if !isCommon && !slices.ContainsFunc(edits[name], func(edit cloudEdit) bool { return edit.field == field }) {
					t.Errorf("%s has no edit in cloudEdits: add one, with the impact that the platform's source shows", field)
				}
			}
			impacts := impactsOf(t, name, edits[name])
			for i, edit := range edits[name] {
				if got := impacts[fmt.Sprint("r", i)]; got != edit.want {
					t.Errorf("from {%s} to {%s} is %q, want %s", edit.before, edit.after, got, edit.want)
				}
			}
		})
	}
}

func pathsBelow(prefix string, fields schema.Fields) []string {
	var paths []string
	for _, field := range fields {
		paths = append(append(paths, prefix+field.Name), pathsBelow(prefix+field.Name+".", field.Fields)...)
	}
	return paths
}

// impactsOf plans all the edits at once, each on a resource and a cloud of its own, and returns the worst impact by address.
func impactsOf(t *testing.T, kind string, edits []cloudEdit) map[string]schema.Impact {
	compile := func(side func(cloudEdit) string) *schema.Model {
		spec := "stack: \"s\"\n"
		for i, edit := range edits {
			connection := `kind: "openstack", cloud: "c%d"`
			if strings.HasPrefix(kind, "decort.") {
				connection = `kind: "decort", controller: "https://c%d.example"`
			}
			spec += fmt.Sprintf("connections: c%d: {%s}\n", i, fmt.Sprintf(connection, i))
			spec += fmt.Sprintf("resources: r%d: {kind: %q, connection: \"c%[1]d\", allowReplace: true\n%[3]s\n%s\n}\n", i, kind, cloudSamples[kind], side(edit))
		}
		file := filepath.Join(t.TempDir(), "spec.cue")
		if err := os.WriteFile(file, []byte(spec), 0o600); err != nil {
			t.Fatal(err)
		}
		model, _, err := compiler.Compile([]string{file}, compiler.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return model
	}
	before, state := compile(func(edit cloudEdit) string { return edit.before }), schema.NewState("s")
	state.Lineage, state.Serial = "l", 1
	for address, r := range before.Resources {
		placement := schema.Placement{Connection: before.Connections[r.Connection]}
		state.Records[address] = &schema.Record{Resource: r, Placement: placement, ID: address, Token: address, Status: r.State}
	}
	plan, err := planner.Plan(planner.Input{Model: compile(func(edit cloudEdit) string { return edit.after }), State: state})
	if err != nil {
		t.Fatal(err)
	}
	impacts := map[string]schema.Impact{}
	for _, action := range plan.Actions {
		if worst, known := impacts[action.Resource]; !known || action.Impact.Rank() > worst.Rank() {
			impacts[action.Resource] = action.Impact
		}
	}
	return impacts
}
