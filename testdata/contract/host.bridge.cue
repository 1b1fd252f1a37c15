prepare: "ip netns add other"

read: """
	ip address show type bridge
	ip -all netns exec ip address show type bridge
	nft list ruleset
	"""

create: {cidr: "10.1.0.0/24", mtu: 1400}

changes: [
	{set: name: "$UNIQUE-new", shows: ["$UNIQUE-new:"]},
	{set: cidr: "10.2.0.0/24", shows: ["inet 10.2.0.1/24", "saddr 10.2.0.0/24"], hides: ["10.1.0."]},
	{set: mtu: 1300, shows: ["mtu 1300"]},
	{set: up: false, shows: ["<BROADCAST,MULTICAST>"]},
	{set: netns: "other", shows: ["netns: other\\s+\\d+: $UNIQUE"]},
	{set: masquerade: except: ["192.168.0.0/16"], shows: ["192.168.0.0/16"], hides: ["10.0.0.0/8"]},
	{set: masquerade: firewall: "iptables", shows: ["chain PLAN-"], hides: ["table ip plan-"]},
	{set: masquerade: false, hides: ["masquerade"]},
]

unchanged: persist: "it needs a host with an /etc of its own, so fleet/reboot.txtar changes it"
