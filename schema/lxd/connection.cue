// A connection to one project of one LXD or Incus server or cluster.
#Spec: {
	// The platform.
	kind!: "lxd"
	// A socket path, unix://PATH or https://HOST[:PORT]. By default the local socket: LXD_SOCKET, LXD_DIR, INCUS_SOCKET, INCUS_DIR, then the usual paths of LXD and of Incus.
	address?: string @locates() @also(remote_addr, url, endpoint, socket)
	// The name of a remote in the lxc or incus configuration (LXD_CONF, INCUS_CONF) of whoever runs exec, in place of address.
	remote?: string @locates()
	// The label of the host connection to the machine that the server runs on, so that its instances can use that machine's bridges. By default only a local server can use bridges.
	host?: string
	// The LXD project. By default the remote's, or else "default". Naming an lxd.project of the spec is an edge for every resource behind the connection.
	project?: string @project(default) @names(lxd.project)
	// The client certificate: a path, which may start with ~, or a secret reference to the PEM text. By default that of the lxc configuration.
	cert?: string @also(client_cert, clientCert, cert_file)
	// The client key: a path, which may start with ~, or a secret reference to the PEM text.
	key?: string @also(client_key, key_file)
	// The certificate of a self-signed server: a path or the PEM text.
	serverCert?: string @also(server_cert)
	// The SHA-256 fingerprint of a self-signed server's certificate, as lxc info prints it.
	fingerprint?: string
	// False accepts any server certificate, and gives a warning. True by default.
	verifyCert?: bool @also(verify_cert, accept_remote_certificate, insecure)
}
