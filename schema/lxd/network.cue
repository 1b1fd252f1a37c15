// A network that LXD manages: by default a bridge with DHCP and DNS.
#Spec: {
	// The network's name; for a bridge, 2 to 15 letters, digits, "-", "_" and ".". LXD cannot rename a network that is in use, so changing it is a replacement.
	name?: string @change(replace)
	// Whether the network exists.
	state?: "present" | "absent" @default("present") @also(ensure)
	// The type of the network.
	type?: "bridge" | "macvlan" | "sriov" | "ovn" | "physical" @default("bridge") @change(replace) @public()
	// LXD's network configuration keys, such as "ipv4.address", as a struct or a list of key and value. A key dropped from the spec is unset; keys that were never in it are left alone. A change that cuts traffic is disruptive: another address, NAT or DHCP turned off, a new ACL.
	config?: {[string]: #Value} | [...#Entry] @worst(disruptive)
	// Free text.
	description?: string
}

#Value: string | number | bool

#Entry: {
	// The name of the setting.
	key!: string
	// Its value.
	value!: #Value
}

#Out: {
	// The network's own IPv4 address, without the prefix length.
	gateway: string
	// The network's own IPv6 address, without the prefix length.
	gateway6: string
}
