stack: "shop"

resources: {
	private: {
		kind:  "openstack.network"
		adopt: true
		cidr:  "10.5.0.0/24"
		router: externalNetwork: "public"
	}

	"web-tier": {
		kind:  "openstack.securityGroup"
		name:  "web tier"
		adopt: true
		rules: [{port: 22, remoteCIDR: "10.0.0.0/8"}, {port: 443}]
	}

	web: {
		kind:    "openstack.server"
		adopt:   true
		image:   "debian-12"
		flavor:  "m1.small"
		network: resources.private.#out.name
		securityGroups: ["default", resources["web-tier"].#out.name]
		autoIP: false
		volumes: [resources.data.#out.name]
	}

	data: {
		kind:  "openstack.volume"
		adopt: true
		size:  10
	}
}
