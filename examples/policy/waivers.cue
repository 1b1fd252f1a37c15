waivers: [{
	rule:    "no-privileged"
	address: "legacy/*"
	reason:  "mounts NFS, until the files have moved to a volume"
	expires: "2099-01-31"
}]
