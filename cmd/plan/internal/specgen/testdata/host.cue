stack: "net"

resources: {
	br0: {
		kind:  "host.bridge"
		adopt: true
		cidr:  "10.1.0.0/24"
	}

	"br0-lab": {
		kind:       "host.bridge"
		name:       "br0"
		adopt:      true
		cidr:       "10.1.0.0/24"
		netns:      "lab"
		masquerade: false
	}

	br6: {
		kind:       "host.bridge"
		adopt:      true
		cidr:       "fd00::/64"
		masquerade: true
	}

	"resources": {
		kind:  "host.bridge"
		adopt: true
		cidr:  "10.2.0.0/24"
		masquerade: except: []
	}
}
