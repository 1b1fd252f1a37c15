// A web server on OpenStack. "plan schema openstack.server" lists every field.
package infra

// The name under which the state records what this spec made.
stack: "STACK"

// Credentials come from the OS_* variables, and only exec reads them. For an
// entry of clouds.yaml instead, see "plan schema openstack":
// connections: cloud: {kind: "openstack", cloud: "prod"}

resources: {
	// A key is the resource's address and, unless name is given, its name.
	https: {
		kind: "openstack.securityGroup"
		rules: [{port: 443, remoteCIDR: "0.0.0.0/0"}]
	}

	web: {
		kind: "openstack.server"

		// Choose these from "openstack image list", "flavor list" and "network list".
		image:   "debian-12"
		flavor:  "m1.small"
		network: "private"

		// True gives the server a public address.
		autoIP: false

		// #out refers to another resource, which is then made first.
		securityGroups: [resources.https.#out.name]
	}
}

// "plan output address" prints this after exec.
outputs: address: resources.web.#out.ipv4
