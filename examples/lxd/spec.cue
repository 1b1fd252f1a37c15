// A kernel bridge and three containers on it. Run exec on the LXD host, as root.
stack: "containers"

_image: *"ubuntu:24.04" | string @tag(image)

resources: {
	br0: {kind: "host.bridge", cidr: "10.244.1.0/24"}

	for n in [1, 2, 3] {
		"web\(n)": {
			kind:   "lxd.instance"
			source: _image
			config: {
				"limits.cpu": 1
				// A kernel bridge has no DHCP, so LXC sets the address.
				"raw.lxc": """
					lxc.net.0.ipv4.address = 10.244.1.\(10+n)/24
					lxc.net.0.ipv4.gateway = \(br0.#out.gateway)
					"""
			}
			devices: eth0: {type: "nic", nictype: "bridged", parent: br0.#out.name}
		}
	}
}

outputs: web1: resources.web1.#out.ipv4
