// A Linux bridge on the machine that runs exec, which needs root for it.
// "plan schema host.bridge" lists every field.
package infra

// The name under which the state records what this spec made.
stack: "STACK"

// A key is the resource's address and, unless name is given, its name.
resources: planbr0: {
	kind: "host.bridge"

	// The bridge holds the network's first address.
	cidr: "10.244.1.0/24"

	// Traffic to anywhere but these networks leaves with the host's address.
	masquerade: except: ["10.0.0.0/8"]
}

// #out refers to a resource. "plan output gateway" prints this after exec.
outputs: gateway: resources.planbr0.#out.gateway
