read: "lxc profile show $NAME"

create: {description: "first", config: "limits.processes": 100, devices: spare: type: "none"}

changes: [
	{set: name: "$UNIQUE-new", shows: ["name: $UNIQUE-new"]},
	{set: description: "second", shows: ["description: second"]},
	{set: config: "user.role": "web", shows: ["user.role: web"], hides: ["limits.processes"]},
	{set: devices: other: type: "none", shows: ["other:"], hides: ["spare:"]},
]
