package e2e

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plan/plan/planner"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A networkStory is a spec and the edits that are made to it, one after the other.
// The labels are checked here, and the lab tests make the same edits under traffic.
type networkStory struct {
	resources schema.Props
	edits     []networkEdit
}

// A networkEdit sets one field or key of a resource, or unsets it.
type networkEdit struct {
	path   schema.Path // from the resource's address
	value  any
	impact schema.Impact
	// along are what has to change with it.
	along []schema.Change
	// unreachable ends the names of the probes that cannot run before it.
	unreachable string
}

func fieldEdit(path string, value any, impact schema.Impact) networkEdit {
	return networkEdit{path: strings.Split(path, "."), value: value, impact: impact}
}

// keyEdits returns an edit of config for each "key=value".
func keyEdits(address string, impact schema.Impact, settings string) (edits []networkEdit) {
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		edits = append(edits, networkEdit{path: schema.Path{address, "config", key}, value: value, impact: impact})
	}
	return edits
}

func (e networkEdit) apply(resources schema.Props) schema.Props {
	return schema.Apply(resources, append([]schema.Change{{Path: e.path, To: e.value}}, e.along...))
}

func (e networkEdit) String() string { return e.path.String() + " = " + schema.Describe(e.value) }

func bridgeStory() networkStory {
	masqueradeOn := fieldEdit("br0.masquerade.enabled", true, schema.Disruptive)
	masqueradeOn.unreachable = "beyond"
	return networkStory{
		resources: schema.Props{
			"br0":   schema.Props{"kind": "host.bridge", "cidr": "10.1.0.0/24", "masquerade": schema.Props{"enabled": true}},
			"spare": schema.Props{"kind": "host.bridge", "cidr": "10.2.0.0/24", "state": "absent", "up": false},
		},
		edits: []networkEdit{
			fieldEdit("br0.persist", true, schema.Safe),
			fieldEdit("br0.persist", false, schema.Safe),
			fieldEdit("br0.masquerade.firewall", "iptables", schema.Safe),
			fieldEdit("br0.masquerade.except", []any{"10.0.0.0/8", "172.16.0.0/12"}, schema.Disruptive),
			fieldEdit("br0.masquerade.except", []any{"172.16.0.0/12"}, schema.Safe),
			fieldEdit("br0.masquerade.firewall", "nftables", schema.Safe),
			fieldEdit("br0.masquerade.uplink", "beyond", schema.Disruptive),
			fieldEdit("br0.masquerade.uplink", nil, schema.Safe),
			fieldEdit("br0.masquerade.except", []any{"10.0.0.0/8"}, schema.Disruptive),
			fieldEdit("br0.masquerade.except", []any{}, schema.Safe),
			fieldEdit("br0.masquerade.enabled", false, schema.Disruptive),
			masqueradeOn,
			fieldEdit("br0.mtu", 1400, schema.Disruptive),
			fieldEdit("br0.mtu", 1500, schema.Disruptive),
			fieldEdit("br0.cidr", "10.1.0.0/23", schema.Disruptive),
			fieldEdit("spare.state", "present", schema.Safe),
			fieldEdit("spare.up", true, schema.Safe),
			fieldEdit("spare.name", "other", schema.Disruptive),
			fieldEdit("spare.state", "absent", schema.Disruptive),
			fieldEdit("br0.up", false, schema.Disruptive),
		},
	}
}

func lxdNetworkStory() networkStory {
	guest := func(address string) schema.Props {
		return schema.Props{
			"kind": "lxd.instance", "connection": "inside", "source": "busybox", "forceStop": true, "waitFor": "ipv4",
			"config": schema.Props{"limits.cpu": "1", "limits.memory": "64MiB", "limits.processes": "50"},
			"devices": schema.Props{
				"eth0": schema.Props{"type": "nic", "network": "labelnet", "ipv4.address": address},
				"root": schema.Props{"type": "disk", "path": "/", "pool": "default", "size": "100MiB"},
			},
		}
	}
	resource := func(kind, name, state string, config schema.Props) schema.Props {
		return schema.Props{"kind": kind, "connection": "server", "name": name, "state": state, "config": config}
	}
	retype := fieldEdit("spareNet.type", "macvlan", schema.Disruptive)
	retype.along = []schema.Change{{Path: schema.Path{"spareNet", "config"}, To: schema.Props{"parent": "beyond"}}}
	return networkStory{
		resources: schema.Props{
			"net":          resource("lxd.network", "labelnet", "present", schema.Props{"ipv4.address": "10.150.0.1/24", "ipv4.nat": "true", "ipv6.address": "none"}),
			"spareNet":     resource("lxd.network", "labelspare", "absent", schema.Props{"ipv4.address": "10.152.0.1/24", "ipv4.nat": "true", "ipv6.address": "none"}),
			"project":      resource("lxd.project", "labels-net", "present", schema.Props{"features.images": "false"}),
			"spareProject": resource("lxd.project", "labels-spare", "absent", nil),
			"one":          guest("10.150.0.11"),
			"two":          guest("10.150.0.12"),
		},
		edits: slices.Concat(
			[]networkEdit{
				fieldEdit("net.description", "new", schema.Safe), fieldEdit("project.description", "new", schema.Safe),
				fieldEdit("spareNet.state", "present", schema.Safe), fieldEdit("spareProject.state", "present", schema.Safe),
				fieldEdit("spareProject.name", "labels-other", schema.Disruptive), fieldEdit("spareNet.name", "labelother", schema.Disruptive), retype,
			},
			keyEdits("net", schema.Safe, "user.note=new user.note=newer user.note="),
			keyEdits("spareNet", schema.Disruptive, "mtu=1400 vlan=7 gvrp=true parent=labelnet"),
			// Most of these write down LXD's default, and pings are lost all the same.
			keyEdits("net", schema.Disruptive, `ipv4.address=10.150.0.1/23 ipv4.dhcp=true ipv4.dhcp.expiry=1h ipv4.dhcp.gateway=10.150.0.1
				ipv4.dhcp.ranges=10.150.0.2-10.150.0.99 ipv4.ovn.ranges=10.150.0.100-10.150.0.110 ipv4.firewall=true ipv4.routing=true
				ipv4.routes=10.153.0.0/24 ipv6.address=fd00:150::1/64 ipv4.nat=false`),
			[]networkEdit{{path: schema.Path{"net", "config", "ipv4.nat"}, value: "true", impact: schema.Disruptive, unreachable: "beyond"}},
			keyEdits("net", schema.Disruptive, `ipv4.nat.order=after ipv4.nat.address=192.0.2.1 ipv6.dhcp=true ipv6.dhcp.expiry=1h
				ipv6.dhcp.ranges=fd00:150::2-fd00:150::99 ipv6.dhcp.stateful=true ipv6.ovn.ranges=fd00:150::100-fd00:150::110 ipv6.firewall=true
				ipv6.routing=true ipv6.routes=fd00:153::/64 ipv6.nat=true ipv6.nat.order=after ipv6.nat.address=fd00:150::1
				dns.domain=example dns.search=example dns.mode=managed raw.dnsmasq=no-hosts
				bridge.mode=standard bridge.mtu=1500 bridge.external_interfaces=labelport
				security.acls.default.ingress.action=allow security.acls.default.egress.action=allow
				security.acls.default.ingress.logged=false security.acls.default.egress.logged=false security.acls=labelacl`),
			keyEdits("spareProject", schema.Disruptive, `features.images=false features.profiles=false features.storage.volumes=false
				features.storage.buckets=false features.networks.zones=false features.networks=false`),
			keyEdits("spareProject", schema.Safe, `features.images=true features.profiles=true features.storage.volumes=true
				features.storage.buckets=true features.networks.zones=true`),
			keyEdits("project", schema.Safe, `user.note=new backups.compression_algorithm=none images.compression_algorithm=none
				images.auto_update_cached=false images.auto_update_interval=1 images.default_architecture=x86_64 images.remote_cache_expiry=1
				limits.containers=2 limits.instances=2 limits.virtual-machines=0 limits.cpu=2 limits.memory=128MiB limits.processes=100
				limits.disk=200MiB limits.networks=0 restricted=true restricted.backups=allow restricted.snapshots=allow
				restricted.cluster.groups=default restricted.cluster.target=allow restricted.containers.interception=allow
				restricted.containers.lowlevel=allow restricted.containers.nesting=allow restricted.containers.privilege=allow
				restricted.virtual-machines.lowlevel=allow restricted.devices.disk=block restricted.devices.disk.paths=/srv
				restricted.devices.gpu=allow restricted.devices.infiniband=allow restricted.devices.nic=allow restricted.devices.pci=allow
				restricted.devices.proxy=allow restricted.devices.unix-block=allow restricted.devices.unix-char=allow
				restricted.devices.unix-hotplug=allow restricted.devices.usb=allow restricted.idmap.gid=1000 restricted.idmap.uid=1000
				restricted.networks.access=labelnet restricted.networks.uplinks=labelnet restricted.networks.subnets=labelnet:10.153.0.0/24
				restricted.networks.zones=example.org restricted=false`),
			// This comes last, since the guests keep the old address in their neighbour tables.
			keyEdits("net", schema.Disruptive, "bridge.hwaddr=00:16:3e:00:01:50"),
		),
	}
}

// notRunnable says why the lab cannot change a field or a key. None of them may be safe.
var notRunnable = map[string]string{
	"host.bridge netns":               "a bridge in another namespace is another bridge: see bridge/netns.txtar",
	"lxd.network bridge.driver":       "LXD deletes the bridge for it, and the lab has no Open vSwitch",
	"lxd.network network":             "only for OVN",
	"lxd.network ipv4.l3only":         "only for OVN",
	"lxd.network ipv6.l3only":         "only for OVN",
	"lxd.network dns.nameservers":     "only read by OVN, from its uplink",
	"lxd.network ipv4.gateway":        "only read by OVN, from its uplink",
	"lxd.network ipv6.gateway":        "only read by OVN, from its uplink",
	"lxd.network ipv4.routes.anycast": "only read by OVN, from its uplink",
	"lxd.network ipv6.routes.anycast": "only read by OVN, from its uplink",
}

func networkSpec(t *testing.T, resources schema.Props, socket string) string {
	t.Helper()
	spec := schema.Props{"stack": "labels", "resources": resources}
	if socket != "" {
		spec["connections"] = schema.Props{
			"server": schema.Props{"kind": "lxd", "address": socket}, "inside": schema.Props{"kind": "lxd", "address": socket, "project": "labels-net"},
		}
	}
	text, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// worstImpact is "" if the actions change no object.
func worstImpact(actions []*schema.Action) (worst schema.Impact) {
	for _, action := range actions {
		if !action.RecordOnly && action.Impact.Rank() > worst.Rank() {
			worst = action.Impact
		}
	}
	return worst
}

// impactBetween plans the way from a model that has been applied to another.
func impactBetween(t *testing.T, before, after *schema.Model) schema.Impact {
	t.Helper()
	state := schema.NewState(before.Stack)
	for address, r := range before.Resources {
		state.Records[address] = &schema.Record{
			Resource: r, Placement: schema.Placement{Connection: schema.ConnectionOf(before.Connections, r.Connection, r.Kind)},
			ID: r.Name, Token: address, Status: r.State, Outputs: map[string]string{"ipv4": "known"},
		}
	}
	plan, err := planner.Plan(planner.Input{Model: after, State: state})
	if err != nil {
		t.Fatal(err)
	}
	return worstImpact(plan.Actions)
}

func TestEveryNetworkFieldAndKeyHasAProvedLabel(t *testing.T) {
	covered := map[string]bool{}
	for socket, story := range map[string]networkStory{"": bridgeStory(), "/lab/unix.socket": lxdNetworkStory(), "/lab/other.socket": lxdFirewallStory()} {
		model := func(resources schema.Props) *schema.Model {
			plan, err := kinds.ReadPlan([]byte(succeed(t, networkSpec(t, resources, socket), "compile", "-")))
			if err != nil {
				t.Fatal(err)
			}
			return &schema.Model{Stack: plan.Stack, Connections: plan.Connections, Resources: plan.Resources}
		}
		resources, before := story.resources, model(story.resources)
		for _, edit := range story.edits {
			resources = edit.apply(resources)
			after := model(resources)
			if got := impactBetween(t, before, after); got != edit.impact {
				t.Errorf("%s is labelled %q, want %s", edit, got, edit.impact)
			}
			before, covered[after.Resources[edit.path[0]].Kind+" "+edit.path[len(edit.path)-1]] = after, true
		}
	}
	excused := maps.Clone(notRunnable)
	for _, kind := range []string{"host.bridge", "lxd.network", "lxd.project"} {
		for _, path := range leafPaths(kinds.Get(kind).Fields()) {
			name := kind + " " + path[len(path)-1]
			switch _, isExcused := excused[name]; {
			case covered[name]:
			case !isExcused:
				t.Errorf("%s has no label: give it an edit in a story, or a reason in notRunnable", name)
			case impactBetween(t, modelWith(kind, path, "old"), modelWith(kind, path, "new")) == schema.Safe:
				t.Errorf("%s is safe, and no test proves that", name)
			default:
				delete(excused, name)
			}
		}
	}
	for name := range excused {
		t.Errorf("notRunnable has no need of %s", name)
	}
}

// leafPaths lists a kind's own fields, with their fields and known keys in place of those that have some.
func leafPaths(fields schema.Fields) (paths []schema.Path) {
	for _, field := range fields {
		inner := field.Keys
		if len(inner) == 0 {
			inner = field.Fields
		}
		for _, key := range inner {
			paths = append(paths, schema.Path{field.Name, key.Name})
		}
		if len(inner) == 0 {
			paths = append(paths, schema.Path{field.Name})
		}
	}
	return paths
}

func modelWith(kind string, path schema.Path, value string) *schema.Model {
	r := &schema.Resource{Kind: kind, Name: "r", State: schema.Present, AllowReplace: true, Props: schema.Apply(nil, []schema.Change{{Path: path, To: value}})}
	return &schema.Model{Stack: "labels", Resources: map[string]*schema.Resource{"r": r}}
}
