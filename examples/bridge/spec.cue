// Two bridges on the machine that runs exec. demo.sh makes them in a throwaway namespace.
stack: "bridges"

resources: {
	// Its hosts reach the world under this machine's address, and 10.0.0.0/8 under their own.
	cbr0: {kind: "host.bridge", cidr: "10.244.1.0/24"}

	// IPv6 is not masqueraded unless the spec asks.
	storage: {kind: "host.bridge", cidr: "fd00:244::/64", mtu: 9000}
}

outputs: gateway: resources.cbr0.#out.gateway
