// A fleet over two hosts, with prod and staging from one spec:
//
//	plan compile examples/lxd-fleet -t env=prod -t east=REMOTE -t west=REMOTE
//
// Each environment is a stack with its own names and subnets, so the two can share the hosts.
_env:   *"staging" | "prod"      @tag(env)
_image: *"ubuntu:24.04" | string @tag(image)
_east:  *"east" | string         @tag(east)
_west:  *"west" | string         @tag(west)

_size: {
	staging: {webs: 1, memory: "256MiB", octet: 20}
	prod: {webs: 2, memory: "1GiB", octet: 30}
}[_env]

stack:      "fleet-\(_env)"
namePrefix: "\(_env)-"

// The remotes of your own lxc configuration.
connections: {
	east: {kind: "lxd", remote: _east}
	west: {kind: "lxd", remote: _west}
}

#Host: {
	kind: "stack"
	params: {number: int}
	resources: {
		net: {
			kind: "lxd.network"
			name: "\(_env)br\(params.number)"
			config: {
				"ipv4.address": "10.\(_size.octet).\(params.number).1/24"
				"ipv4.nat":     true
				"ipv6.address": "none"
			}
		}
		base: {
			kind: "lxd.profile"
			config: "limits.memory": _size.memory
			devices: eth0: {type: "nic", network: net.#out.name}
		}
		for n in [1, 2] if n <= _size.webs {
			"web\(n)": {
				kind:   "lxd.instance"
				source: _image
				profiles: ["default", base.#out.name]
				restartOnChange: true
			}
		}
	}
	outputs: web: resources.web1.#out.ipv4
	...
}

resources: {
	east: #Host & {connection: "east", params: number: 1}
	west: #Host & {connection: "west", params: number: 2}
}

outputs: {
	east: resources.east.outputs.web
	west: resources.west.outputs.web
}
