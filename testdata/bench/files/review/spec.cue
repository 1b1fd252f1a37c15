// Instances that pass every rule, and for each rule one that fails it.
import "list"

stack: "bench"

_n: int @tag(n,type=int)

_good: {
	kind:   "lxd.instance"
	source: *"busybox" | string
	config: {
		"limits.cpu":    *2 | int
		"limits.memory": *"256MiB" | string
		"user.team":     *"team-shop" | string
		"user.tier":     *"web" | string
	}
	devices: eth0: {type: "nic", nictype: *"bridged" | string, parent: *"br0" | string}
}

_bad: [
	{config: "security.privileged": true},
	{config: "security.nesting": true},
	{config: "limits.cpu": 8},
	{config: "limits.memory": "64GiB"},
	{config: "user.team": "nobody"},
	{config: "user.tier": "misc"},
	{config: "raw.lxc": "lxc.apparmor.profile=unconfined"},
	{config: "linux.kernel_modules": "overlay"},
	{name: "Loud"},
	{source: "centos"},
	{ephemeral: true},
	{type: "virtual-machine"},
	{profiles: ["admin"]},
	{devices: eth0: nictype: "macvlan"},
	{devices: eth0: parent: "uplink"},
	{devices: host: {type: "disk", source: "/", path: "/host"}},
	{devices: card: type: "gpu"},
	{forceStop: true},
	{state: "frozen"},
	{adopt: true},
]

resources: {
	for i in list.Range(len(_bad), _n, 1) {"r\(i)": _good}
	for i, fault in _bad {"r\(i)": _good & fault}
}
