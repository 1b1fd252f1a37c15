# The same twenty rules as in rules.cue. A message is the rule's name and the address.
package main

import rego.v1

instances[address] := r if {
	some address, r in input.resources
	r.kind == "lxd.instance"
}

small(r) if to_number(r.config["limits.cpu"]) <= 4

deny contains concat(" ", ["unprivileged", address]) if {
	some address, r in instances
	r.config["security.privileged"] == "true"
}

deny contains concat(" ", ["no-nesting", address]) if {
	some address, r in instances
	r.config["security.nesting"] == "true"
}

deny contains concat(" ", ["cpu", address]) if {
	some address, r in instances
	not small(r)
}

deny contains concat(" ", ["memory", address]) if {
	some address, r in instances
	not regex.match(`^[0-9]+MiB$`, object.get(r, ["config", "limits.memory"], ""))
}

deny contains concat(" ", ["team", address]) if {
	some address, r in instances
	not startswith(object.get(r, ["config", "user.team"], ""), "team-")
}

deny contains concat(" ", ["tier", address]) if {
	some address, r in instances
	not object.get(r, ["config", "user.tier"], "") in {"web", "db"}
}

deny contains concat(" ", ["no-raw-keys", address]) if {
	some address, r in instances
	some key, _ in r.config
	startswith(key, "raw.")
}

deny contains concat(" ", ["no-modules", address]) if {
	some address, r in instances
	r.config["linux.kernel_modules"]
}

deny contains concat(" ", ["name", address]) if {
	some address, r in instances
	not regex.match(`^[a-z][a-z0-9-]*$`, r.name)
}

deny contains concat(" ", ["image", address]) if {
	some address, r in instances
	not object.get(r, ["source", "alias"], "") in {"busybox", "debian"}
}

deny contains concat(" ", ["durable", address]) if {
	some address, r in instances
	r.ephemeral
}

deny contains concat(" ", ["container", address]) if {
	some address, r in instances
	not r.type == "container"
}

deny contains concat(" ", ["no-admin", address]) if {
	some address, r in instances
	"admin" in r.profiles
}

deny contains concat(" ", ["no-macvlan", address]) if {
	some address, r in instances
	r.devices[_].nictype == "macvlan"
}

deny contains concat(" ", ["bridge", address]) if {
	some address, r in instances
	not startswith(object.get(r, ["devices", "eth0", "parent"], ""), "br")
}

deny contains concat(" ", ["no-host-root", address]) if {
	some address, r in instances
	some device in r.devices
	device.type == "disk"
	device.source == "/"
}

deny contains concat(" ", ["no-gpu", address]) if {
	some address, r in instances
	r.devices[_].type == "gpu"
}

deny contains concat(" ", ["clean-stop", address]) if {
	some address, r in instances
	r.forceStop
}

deny contains concat(" ", ["no-freeze", action.resource]) if {
	some action in input.actions
	action.verb == "freeze"
}

deny contains concat(" ", ["no-adoption", action.resource]) if {
	some action in input.actions
	action.verb == "adopt"
}
