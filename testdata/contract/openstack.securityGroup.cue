read: "api GET network/security-groups?name=$NAME"

create: {description: "first", rules: [{port: 22}]}

changes: [
	{set: {name: "$UNIQUE-new", description: "second"}, shows: ["$UNIQUE-new", "second"]},
	{set: rules: [{port: 443}], shows: [#""port_range_min": ?443"#], hides: [#""port_range_min": ?22"#]},
	{set: denyEgress: true, hides: ["egress"]},
]
