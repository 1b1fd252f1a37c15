// A team's policy. Try it with: plan review --test examples/policy
import (
	"list"
	"strconv"
	"strings"
)

rules: "no-privileged": {
	each: "resource"
	where: kind: "lxd.instance"
	forbid: config: "security.privileged": "true"
	message: "run unprivileged"
}

rules: "cpu-limit": {
	each: "resource"
	where: kind: "lxd.instance"
	require: config: "limits.cpu": <=4
	message: "set limits.cpu to at most 4"
}

rules: "owner": {
	each: "resource"
	where: kind: "openstack.server"
	require: meta: owner: =~"^team-"
	message:  "name an owner"
	severity: "warn"
}

rules: "keep-data": {
	each: "action"
	forbid: impact: "destructive"
	message: "needs a waiver"
}

rules: "small-steps": {
	each: "plan"
	require: summary: disruptive: <=3
	message: "split this change"
}

rules: "secrets-from-ci": {
	each: "secret"
	require: store: "env"
	message: "the pipeline has no secret files: use secret.env.NAME"
}

// Rules across resources compute their violations from the plan.
plan: _

rules: "total-memory": {
	let limits = [for r in plan.resources if r.kind == "lxd.instance" if r.config."limits.memory" != _|_ {r.config."limits.memory"}]
	let total = list.Sum([for limit in limits {strconv.Atoi(strings.TrimSuffix(limit, "GiB"))}])
	violations: [if total > 16 {value: "\(total)GiB"}]
	message: "the instances may have 16GiB between them"
}

rules: "server-has-group": {
	let managed = {for r in plan.resources if r.kind == "openstack.securityGroup" {(r.name): true}}
	violations: [
		for at, r in plan.resources
		if r.kind == "openstack.server" && r.state != "absent"
		if len([for group in *r.securityGroups | [] if managed[group] != _|_ {group}]) == 0 {
			address: at
			path:    "securityGroups"
			value:   *r.securityGroups | []
		},
	]
	message: "put the server in a security group of this spec"
}
