// A connection to a Linux host, for its bridges.
#Spec: {
	// The platform.
	kind!: "host"
	// Where ssh logs in: HOST, USER@HOST or ssh://[USER@]HOST[:PORT]. HOST may be a name in the ssh configuration of whoever runs exec. By default the connection is to the machine that runs exec.
	ssh?: string @locates() @also(address, host, hostname, user, port, ansible_host)
}
