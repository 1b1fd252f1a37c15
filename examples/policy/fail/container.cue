// violates: no-privileged, cpu-limit, total-memory, secrets-from-ci
stack: "shop"
resources: app: {
	kind:   "lxd.instance"
	source: "busybox"
	config: {
		"security.privileged": true
		"limits.cpu":          8
		"limits.memory":       "32GiB"
		"environment.TOKEN":   "${{ secret.file./run/token }}"
	}
}
