// The same twenty rules as in rules.rego.
rules: [Name=string]: message: Name

rules: {
	for name, rule in _instanceRules {(name): rule & {each: "resource", where: kind: "lxd.instance"}}
	"no-freeze": {each: "action", forbid: verb: "freeze"}
	"no-adoption": {each: "action", forbid: verb: "adopt"}
}

_instanceRules: {
	"unprivileged": forbid: config: "security.privileged": "true"
	"no-nesting": forbid: config: "security.nesting": "true"
	"cpu": require: config: "limits.cpu": <=4
	"memory": require: config: "limits.memory": =~"^[0-9]+MiB$"
	"team": require: config: "user.team": =~"^team-"
	"tier": require: config: "user.tier": "web" | "db"
	"no-raw-keys": forbid: config: [=~"^raw\\."]: _
	"no-modules": forbid: config: "linux.kernel_modules": _
	"name": require: name: =~"^[a-z][a-z0-9-]*$"
	"image": require: source: alias: "busybox" | "debian"
	"durable": forbid: ephemeral: true
	"container": require: type: "container"
	"no-admin": forbid: profiles: [..."admin"]
	"no-macvlan": forbid: devices: [string]: nictype: "macvlan"
	"bridge": require: devices: eth0: parent: =~"^br"
	"no-host-root": forbid: devices: [string]: {type: "disk", source: "/"}
	"no-gpu": forbid: devices: [string]: type: "gpu"
	"clean-stop": forbid: forceStop: true
}
