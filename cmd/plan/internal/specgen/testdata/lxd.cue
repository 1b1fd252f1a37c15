stack: "shop"

connections: lxd: {
	kind:    "lxd"
	project: "shop"
}

resources: {
	"db-1": {
		kind:  "lxd.instance"
		adopt: true
		state: "stopped"
		source: fingerprint: "0123456789abcdef"
		type:        "virtual-machine"
		description: "orders"
	}

	"web-instance": {
		kind:   "lxd.instance"
		name:   "web"
		adopt:  true
		source: "busybox"
		profiles: ["default", resources["web-profile"].#out.name]
		devices: eth0: {network: resources.lan.#out.name, type: "nic"}
	}

	lan: {
		kind:  "lxd.network"
		adopt: true
		config: "ipv4.address": "10.5.0.1/24"
	}

	"web-profile": {
		kind:  "lxd.profile"
		name:  "web"
		adopt: true
		config: {
			"cloud-init.user-data": """
				#cloud-config
				packages:
				  - nginx

				"""
			"limits.cpu": "2"
		}
	}
}
