// A Linux bridge, on the machine that runs exec or on a host that is reached by SSH, with a gateway address and masquerade.
#Spec: {
	// The link's name: at most 15 letters, digits, "_", "-" and ".". By default namePrefix plus the address, with "-" for "/".
	name?: string @change(replace) @also(ifname, conn_name)
	// Whether the bridge exists.
	state?: "present" | "absent" @default("present") @also(ensure)
	// The IPv4 or IPv6 network, such as "10.244.1.0/24". The bridge holds its first host address. Required unless absent.
	cidr?: string @change(disruptive) @also(subnet, network, address, addresses, ip4, ip6, ipaddr) @public()
	// The largest packet, in bytes. Changing it is disruptive: the ports and their hosts keep theirs, so large packets may be lost.
	mtu?: int @default(1460) @change(disruptive)
	// Whether the link is up. Taking it down is disruptive.
	up?: bool @default(true) @shrink(disruptive) @also(enabled)
	// The network namespace, by the name that "ip netns" lists. By default the one that exec runs in.
	netns?: string @change(replace) @also(namespace) @public() @scope() @leftOut("for the namespace that exec runs in")
	// Give traffic from cidr the address of the interface that it leaves by, and turn on forwarding for the host. On by default for IPv4, off for IPv6. Turning it on or off, or narrowing it by uplink or except, is disruptive.
	masquerade?: bool | #Masquerade @worst(disruptive) @also(nat, snat, masq) @public() @keep()
	// Make the bridge and its rules again at each boot, by a systemd unit. False by default.
	persist?: bool @also(persistent, permanent, autoconnect, onboot)
}

#Masquerade: {
	// Whether there are rules. True unless it is set; masquerade: false is short for enabled: false.
	enabled?: bool @shrink(disruptive)
	// The interface that the traffic leaves by. By default any but the bridge.
	uplink?: string @also(out_interface, interface, oif) @names(host.bridge) @loose() @leftOut("for any interface but the bridge")
	// Destination networks that see the real source address. By default ["10.0.0.0/8"] for IPv4, and none for IPv6.
	except?: [...string] @also(exclude)
	// What holds the rules: by default "nftables", in a table of their own.
	firewall?: "nftables" | "iptables" @change(inPlace) @also(backend)
}

#Out: {
	// The bridge's own address: the first host address of cidr.
	gateway: string
}
