package specs

import (
	"fmt"
	"strings"
)

// Kinds lists the shapes that have other kinds than LXD's instance.
var Kinds = []Shape{{"lxd-kinds", lxdKinds}, {"openstack-kinds", openStackKinds}, {"hosts", hosts}}

// Groups lists shapes of machines in 100 groups, each of which lets another in.
var Groups = []Shape{{"lxd-groups", lxdGroups}, {"openstack-groups", openStackGroups}}

// connections gives each instance a server of its own.
func connections(n int, _ reference) string {
	var spec strings.Builder
	spec.WriteString("connections: {\n")
	for i := range n {
		fmt.Fprintf(&spec, "\tc%d: {kind: \"lxd\", address: \"https://lxd%[1]d.example.com:8443\"}\n", i)
	}
	spec.WriteString("}\nresources: {\n")
	for i := range n {
		fmt.Fprintf(&spec, "\tr%d: %s & {connection: \"c%[1]d\"}\n", i, instance(i, noPeer))
	}
	return spec.String() + "}\n"
}

// hosts has one bridge on each host.
func hosts(n int, _ reference) string {
	return fmt.Sprintf(`import "list"
let all = list.Range(0, %d, 1)
connections: {for i in all {"c\(i)": {kind: "host", ssh: "root@node\(i)"}}}
resources: {for i in all {"r\(i)": {kind: "host.bridge", connection: "c\(i)", name: "br0", cidr: "10.\(div(i, 256)).\(mod(i, 256)).0/24", persist: true}}}
`, n)
}

// tenants has nested stacks of ten resources, each with a range of addresses of its own in _net.
// Ten of them share a connection, whose number is i.
func tenants(n int, connection, members string) string {
	return fmt.Sprintf(`import "list"
#Tenant: {
	kind: "stack"
	params: number: int
	_net: "10.\(div(params.number, 256)).\(mod(params.number, 256))"
	connection: "c\(div(params.number, 10))"
	resources: {%s}
}
connections: {for i in list.Range(0, %d, 1) {"c\(i)": %s}}
resources: {for i in list.Range(0, %d, 1) {"t\(i)": #Tenant & {params: number: i}}}
`, members, (n+99)/100, connection, n/10)
}

func lxdKinds(n int, _ reference) string {
	return tenants(n, `{kind: "lxd", address: "https://lxd\(i).example.com:8443"}`, `
		project: {kind: "lxd.project"}
		disks: {kind: "lxd.pool", driver: "dir"}
		image: {kind: "lxd.image", source: "ubuntu:24.04"}
		acl: {kind: "lxd.acl", egress: [{action: "allow"}], ingress: [{action: "allow", protocol: "tcp", destination_port: "80"}]}
		lan: {kind: "lxd.network", config: {"ipv4.address": "\(_net).1/24", "security.acls": acl.#out.name}}
		data: {kind: "lxd.volume", pool: disks.#out.name}
		base: {kind: "lxd.profile", devices: eth0: {type: "nic", network: lan.#out.name}}
		db: {
			kind: "lxd.instance", source: image.#out.name, profiles: ["default", base.#out.name], snapshotBefore: true
			devices: d: {type: "disk", pool: disks.#out.name, source: data.#out.name, path: "/srv"}
		}
		web: {
			kind: "lxd.instance", source: image.#out.name, profiles: ["default", base.#out.name]
			files: "/etc/app.conf": content: "database=\(db.#out.ipv4)"
			commands: [{name: "reload", run: ["true"], when: "change"}]
			ready: tcp: 80
		}
		door: {
			kind: "lxd.forward", network: lan.#out.name, listenAddress: "172.\(16+div(params.number, 256)).\(mod(params.number, 256)).1"
			ports: [{protocol: "tcp", listen_port: "80", target_address: web.#out.ipv4}]
		}
	`)
}

func openStackKinds(n int, _ reference) string {
	return tenants(n, `{kind: "openstack", cloud: "cloud\(i)"}`, `
		lan: {kind: "openstack.network", cidr: "\(_net).0/24"}
		uplink: {kind: "openstack.router", externalNetwork: "public", networks: [lan.#out.name]}
		front: {kind: "openstack.securityGroup", rules: [{port: 80, remoteCIDR: "\(_net).0/24"}]}
		apart: {kind: "openstack.serverGroup", policy: "anti-affinity"}
		data: {kind: "openstack.volume", size: 10}
		nic: {kind: "openstack.port", network: lan.#out.name, securityGroups: [front.#out.name]}
		db: {kind: "openstack.server", image: "debian", flavor: "small", autoIP: false, nics: [{port: nic.#out.name}], volumes: [data.#out.name]}
		web: {kind: "openstack.server", image: "debian", flavor: "small", autoIP: false, network: lan.#out.name, securityGroups: [front.#out.name], serverGroup: apart.#out.name}
		balancer: {kind: "openstack.loadBalancer", network: lan.#out.name, listeners: [{port: 80, protocol: "HTTP", members: [web.#out.ipv4]}]}
		door: {kind: "openstack.floatingIP", pool: "public", port: balancer.#out.portID}
	`)
}

// groups has two resources for each of 100 groups g, and a machine i for each resource that is left.
func groups(n int, group, machine string) string {
	return fmt.Sprintf(`import "list"
resources: {
	for g in list.Range(0, 100, 1) {%s}
	for i in list.Range(0, %d, 1) {"r\(i)": %s}
}
`, group, max(n-200, 0), machine)
}

func lxdGroups(n int, _ reference) string {
	return groups(n, `
		"acl\(g)": {kind: "lxd.acl", egress: [{action: "allow"}], ingress: [{action: "allow", protocol: "tcp", destination_port: 80, source: "10.\(mod(g+1, 100)).0.0/16"}]}
		"net\(g)": {kind: "lxd.network", config: {"ipv4.address": "10.\(g).0.1/16", "security.acls": "acl\(g)"}}
	`, `{kind: "lxd.instance", source: "debian", profiles: [], devices: eth0: {type: "nic", network: "net\(mod(i, 100))"}}`)
}

func openStackGroups(n int, _ reference) string {
	return groups(n, `
		"net\(g)": {kind: "openstack.network", cidr: "10.\(g).0.0/16", router: externalNetwork: "public"}
		"group\(g)": {kind: "openstack.securityGroup", rules: [{port: 443}, {port: 22, remoteGroup: "self"}, if g > 0 {port: 5432, remoteGroup: "group\(g-1)"}]}
	`, `{kind: "openstack.server", image: "debian", flavor: "small", network: "net\(mod(i, 100))", securityGroups: ["group\(mod(i, 100))"]}`)
}
