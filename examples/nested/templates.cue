package shop

import "list"

// A database server on a network of its own, and a cache beside the web servers.
#Data: {
	kind: "stack"
	params: {bridge: string, flavor: *"m1.small" | string}
	resources: {
		net: {kind: "openstack.network", cidr: "10.0.0.0/24"}
		db: {kind: "openstack.server", image: "debian-12", flavor: params.flavor, network: net.#out.name, autoIP: false, protect: true}
		cache: #Machine & {_bridge: params.bridge}
	}
	outputs: {database: "postgres://\(resources.db.#out.ipv4):5432", cache: resources.cache.#out.name}
	...
}

// Web servers that are never down two at a time.
#Pool: {
	kind:           "stack"
	maxUnavailable: 1
	allowReplace:   true
	params: {bridge: string, size: int & >0, database: string, cache: string}
	resources: {
		for i in list.Range(1, params.size+1, 1) {
			"web\(i)": #Machine & {
				_bridge: params.bridge
				config: {"environment.DATABASE": params.database, "environment.CACHE": params.cache}
				restartOnChange: true
			}
		}
	}
	...
}

// The outputs of data feed its sibling, pool.
#Site: {
	kind: "stack"
	P=params: {bridge: string, size: *2 | int}
	resources: {
		data: #Data & {params: bridge: P.bridge}
		pool: #Pool & {params: {bridge: P.bridge, size: P.size, database: data.outputs.database, cache: data.outputs.cache}}
	}
	outputs: database: resources.data.outputs.database
	...
}

#Machine: {
	_bridge: string
	kind:    "lxd.instance"
	source:  "ubuntu:24.04"
	devices: eth0: {type: "nic", network: _bridge}
	...
}
