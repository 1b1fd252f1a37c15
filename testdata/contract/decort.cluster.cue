read: "decort show $NAME"

// The timeout gives a lost call 150 ms to show.
create: {rgID: 10, k8ciID: 5, permanent: true, timeout: "9s", description: "first", workers: [{name: "main"}]}

changes: [
	{set: name: "$UNIQUE-new", shows: ["$UNIQUE-new"]},
	{set: description: "second", shows: ["second"]},
	{set: state: "stopped", shows: ["STOPPED"]},
	{set: workers: [{name: "main", count: 2}, {name: "extra"}], shows: [#""main-\d+"},\{"ID"#, "extra-"]},
	{set: workers: [{name: "main", cpu: 4}], shows: [#""CPU":4"#]},
	{set: {rgID: null, rgName: "staging", accountName: "acme"}, shows: [#""RGID":11"#]},
	{set: {rgID: null, rgName: "prod", accountID: 4}, shows: [#""RGID":40"#]},
	{set: k8ciID: 6, shows: [#""K8CIID":6"#]},
	{set: networkPlugin: "calico", shows: ["calico"]},
	{set: masters: count: 3, shows: [#"(master-\d+.*){3}"#]},
	{set: {vinsID: 77, haLB: true}, shows: [#""VinsID":77"#, #""HALB":true"#]},
	{set: {extnetID: 7, extnetOnly: true, withLB: false}, shows: [#""ExtnetID":7"#, #""WithLB":false"#]},
	{set: {permanent: false, timeout: "10s"}},
]

unchanged: {
	id: "it names a cluster that exists: see script/decort/by-id.txtar"
	for field in ["additionalSANs", "initConfig", "clusterConfig", "kubeletConfig", "kubeProxyConfig", "joinConfig", "oidcCert"] {
		(field): "the cloud never shows it: see script/decort/fields.txtar"
	}
}
