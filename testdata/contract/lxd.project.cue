read: "lxc project show $NAME"

connection: project: "default"

create: {description: "first", config: {"features.storage.volumes": false, "limits.instances": 3}}

changes: [
	{set: name: "$UNIQUE-new", shows: ["name: $UNIQUE-new"]},
	{set: description: "second", shows: ["description: second"]},
	{set: config: {"features.storage.volumes": true, "user.team": "web"}, shows: ["volumes: .true", "user.team: web"], hides: ["limits.instances"]},
]
