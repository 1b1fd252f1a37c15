// Containers on the local LXD. "plan schema lxd.instance" lists every field.
package infra

// The name under which the state records what this spec made.
stack: "STACK"

// For another server or project, see "plan schema lxd":
// connections: lab: {kind: "lxd", address: "https://lxd.example.org:8443"}

resources: {
	// A key is the resource's address and, unless name is given, its name.
	webnet: {
		kind: "lxd.network"
		config: {"ipv4.address": "10.90.0.1/24", "ipv4.nat": true, "ipv6.address": "none"}
	}

	web: {
		kind:   "lxd.instance"
		source: "ubuntu:24.04"
		config: {
			"limits.cpu":    1
			"limits.memory": "512MiB"
			// A secret is read only at exec, and never enters a plan:
			// "environment.TOKEN": "${{ secret.env.TOKEN }}"
		}

		// #out refers to another resource, which is then made first.
		devices: eth0: {type: "nic", network: resources.webnet.#out.name}
	}
}

// "plan output address" prints this after exec.
outputs: address: resources.web.#out.ipv4
