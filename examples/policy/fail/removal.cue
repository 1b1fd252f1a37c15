// violates: keep-data, small-steps
stack: "shop"
resources: {
	for number in [1, 2, 3, 4] {
		"db\(number)": {kind: "lxd.instance", state: "absent"}
	}
}
