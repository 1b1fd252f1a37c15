// Three levels: shop, site and site/data. The test adds _lab, and a script may add to any machine.
// Release 2 changes every machine, adds site/data/queue and drops monitor.
stack: "shop"

_release: *"1" | string @tag(release)

connections: a: {kind: "lxd", remote: "a", host: "here"}
connections: here: kind: "host"

#Machine: {
	_bridge:   string
	kind:      "lxd.instance"
	source:    "busybox"
	forceStop: true
	config: {"user.release": _release, ...}
	devices: {eth0: {type: "nic", nictype: "bridged", parent: _bridge}, ...}
	...
}

#Data: {
	kind: "stack"
	params: bridge: string
	resources: cache: #Machine & {_bridge: params.bridge}
	outputs: cache: resources.cache.#out.id
	if _release != "1" {
		resources: queue: #Machine & {_bridge: params.bridge}
	}
	if _lab.cloud {
		resources: net: {kind: "openstack.network", cidr: "10.0.0.0/24"}
		resources: db: {kind: "openstack.server", image: "lab-image", flavor: "m1.tiny", network: resources.net.#out.name, autoIP: false, meta: release: _release}
		outputs: {db: resources.db.#out.ipv4, server: resources.db.#out.id, net: resources.net.#out.id}
	}
	resources: {...}
	...
}

#Site: {
	kind: "stack"
	P=params: bridge: string
	resources: data: #Data & {params: bridge: P.bridge}
	resources: web: #Machine & {
		_bridge: P.bridge
		config: "user.cache": resources.data.outputs.cache
		if _lab.cloud {
			config: "user.db": "postgres://\(resources.data.outputs.db)"
		}
	}
	outputs: web: resources.web.#out.id
	...
}

resources: br0: {kind: "host.bridge", name: _lab.bridge, cidr: _lab.cidr, netns: "lab", masquerade: false}
resources: site: #Site & {params: bridge: resources.br0.#out.name}
if _release == "1" {
	resources: monitor: {kind: "lxd.instance", source: "busybox", state: "stopped", config: "user.watch": resources.site.outputs.web}
}

outputs: {bridge: resources.br0.#out.id, web: resources.site.outputs.web}
