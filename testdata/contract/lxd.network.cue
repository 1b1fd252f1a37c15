read: "lxc network show $NAME"

connection: project: "default"

create: {description: "first", config: {"ipv4.address": "10.97.1.1/24", "ipv6.address": "none", "dns.domain": "one"}}

changes: [
	{set: name: "$UNIQUE-new", shows: ["name: $UNIQUE-new"]},
	{set: description: "second", shows: ["description: second"]},
	{set: config: {"ipv4.address": "10.97.2.1/24", "ipv6.address": "none"}, shows: ["10.97.2.1/24"], hides: ["dns.domain"]},
	{set: {type: "macvlan", config: parent: "lo"}, shows: ["type: macvlan"]},
]
