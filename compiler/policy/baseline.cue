// The built-in policy, builtin:baseline.
import (
	"strconv"
	"strings"
)

_container: "lxd.instance" | "lxd.profile"

// A setting is found on an instance or profile, and on each instance that gets it from a
// profile or an original in the same plan, so that a waiver for one excuses no other.
_switchedOn: {
	"privileged": {key: "security.privileged", message: "root in a privileged container is root on the host: remove security.privileged"}
	"nesting": {key: "security.nesting", message: "nesting weakens a container's confinement: remove security.nesting"}
}
for name, setting in _switchedOn {
	rules: "baseline/\(name)": {
		each: "resource"
		where: kind: _container
		forbid: {config: (setting.key): "true"} | {
			config?: (setting.key)?: _|_
			uses: [string]: {kind: _container, config: (setting.key): "true"}
		}
		message: setting.message
	}
}

_loosened: config: {[=~#"^security\.syscalls\.intercept\.(mount|bpf)$"#]: "true"} |
	{[=~#"^security\.syscalls\.(deny|blacklist)_default$"#]: "false"} |
	{[=~#"^(security\.syscalls\.(allow|whitelist)|security\.idmap\.base|volatile\.(last_state\.)?idmap.*|linux\.kernel_modules)$"#]: _}

rules: "baseline/confinement": {
	each: "resource"
	where: kind: _container
	// No name is empty, so the last two leave the rule undecided where a name hides what the instance inherits.
	forbid: _loosened | {uses: [string]: _loosened & {kind: _container}} | {profiles: [...""]} | {source: copy: ""}
	message: "this can loosen a container's system call filter or id map, or load code into the host's kernel"
}

// A disk without a pool is a path on the host, unless it is cloud-init's or Ceph's.
_hostPath: {type: "disk", pool?: "", source: !~"^(cloud-init:config$|ceph(fs)?:|$)"} |
	{type: "disk", source: =~#"^/|(^|/)\.\.(/|$)"#} |
	{type: "unix-block" | "unix-char" | "unix-hotplug" | "usb" | "pci"} |
	{type: "proxy", bind: !="host" & !="", connect: =~"^unix:"} |
	{type: "proxy", bind?: "host" | "", listen: =~"^unix:[^@]"}

rules: "baseline/host-path": {
	each: "resource"
	where: kind: _container
	forbid: {devices: [string]: _hostPath} | {uses: [string]: {kind: _container, devices: [string]: _hostPath}}
	message: "this exposes the host's files or devices: use a storage volume"
}

_raw: config: [=~"^raw\\."]: _

rules: "baseline/raw-key": {
	each: "resource"
	where: kind: =~"^lxd\\."
	forbid: _raw | {uses: [string]: _raw & {kind: _container}}
	message: "a raw key goes round LXD's checks: remove it"
}

rules: "baseline/tls": {
	each: "connection"
	forbid: {verifyCert: false} |
		{authURL: _plainHTTP} |
		{controller: _plainHTTP} |
		{oauth2: ssoURL: _plainHTTP}
	// An address that is kept secret cannot be judged, and is no sign of a fault.
	undecided: "allow"
	message:   "credentials go to a server that is not verified: use https, and trust or pin its certificate"
}

_plainHTTP: "$literal": =~"(?i)^http://" & !~#"(?i)^http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)"#

// SSH, Telnet, SMB, SQL Server, Docker, etcd, MySQL, RDP, PostgreSQL, VNC, WinRM,
// Redis, Kubernetes, Elasticsearch, the kubelet, memcached and MongoDB.
_adminPorts: [22, 23, 445, 1433, 2375, 2376, 2379, 3306, 3389, 5432, 5900, 5985, 5986, 6379, 6443, 9200, 10250, 11211, 27017]

rules: "baseline/open-port": {
	each: "resource"
	where: kind: "openstack.securityGroup" | _container
	forbid: {rules: [..._openRule]} | {devices: [string]: _openProxy}
	undecided: "defer"
	message:   "an administrative port is open to the world: narrow the addresses that can reach it"
}

_openRule: {
	direction: "ingress"
	protocol:  "tcp" | "any"
	// A prefix shorter than /8, or than /16 of public IPv6, is the world in pieces.
	remoteCIDR: =~"/[0-7]$|^[23][0-9a-fA-F]{3}:.*/([89]|1[0-5])$"
} & or([for port in _adminPorts {portMin: <=port, portMax: >=port}])

_openProxy: {
	type:   "proxy"
	bind?:  "host" | ""
	listen: =~"^tcp:" & !~#"(?i)^tcp:(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|\[::1\]|\[f[cd][0-9a-f]{2}:)"#
} & ({listen: =~_withAdminPort} | {connect: =~"^tcp:" & =~_withAdminPort})

// A proxy's ports are text, such as "80,8000-8080", so a range is matched digit by digit.
_withAdminPort: #"[:,][\s+0]*(\#(strings.Join(_adminRanges, "|")))\s*(,[^:]*)?$"#
_adminRanges: [for port in _adminPorts {
	let text = "\(port)"
	let digits = [for i, digit in strings.Split(text, "") {
		before: strings.SliceRunes(text, 0, i)
		value:  strconv.Atoi(digit)
		after:  #"\d{\#(len(text)-i-1)}"#
	}]
	let atMost = [text, #"\d{1,\#(len(text)-1)}"#, for d in digits if d.value > 0 {"\(d.before)[0-\(d.value-1)]\(d.after)"}]
	let atLeast = [text, #"[1-9]\d{\#(len(text)),}"#, for d in digits if d.value < 9 {"\(d.before)[\(d.value+1)-9]\(d.after)"}]
	"\(text)|(\(strings.Join(atMost, "|")))-[+0]*(\(strings.Join(atLeast, "|")))"
}]

// Text that the spec spells out, as opposed to a secret reference or a path.
_spelledOut: matchN(2, [{"$literal": =~"^[^/~]"}, _noSecret])
_noSecret: matchN(0, [{"$secret": _}])
_secretName: =~"(?i)(pass(word|wd|phrase)|secret|token|(api|access|secret|private)[._-]?key([._-]base)?)$"
// A private key, a password in a URL or in cloud-init's data, or a token of a well-known shape, anywhere in a value.
_secretText: "$literal": =~"-----BEGIN [A-Z ]*PRIVATE KEY" |
	=~#"://[^/\s:@]+:[^/\s@$]+@"# |
	=~#"(?m)^ *(password|plain_text_passwd): +["']?[^\s"'$]"# |
	=~#"\b(gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk_live_|hvs\.)[\w-]{16,}"# |
	=~#"^[a-z0-9]{6}\.[a-z0-9]{16}$"#

rules: "baseline/literal-secret": {
	each: "resource"
	forbid: _secretText |
		{config: [_secretName]: _spelledOut} |
		{meta: [_secretName]: _spelledOut} |
		{workers: [...{userData: {[_secretName]: _spelledOut} | _secretText}]}
	redact:  true
	message: "plans are published: write ${{ secret.env.NAME }} in place of the value"
}

rules: "baseline/literal-credential": {
	each: "connection"
	forbid: {["password" | "token" | "applicationCredentialSecret" | "jwt"]: _noSecret} |
		{oauth2: appSecret: _noSecret} |
		{legacy: password: _noSecret} |
		_secretText
	redact:  true
	message: "plans are published: write ${{ secret.env.NAME }} in place of the value"
}

// Exec reads any variable or file that a spec names, and hands it to a machine or server of the spec's choice.
rules: "baseline/runner-secret": {
	each: "secret"
	forbid: {store: "env", name: =~"(?i)^(PLAN_STATE|PGPASSWORD|(FORGE|PUSH|GITHUB|GH|CI_JOB)_TOKEN|CI_REPOSITORY_URL|CI_REGISTRY_PASSWORD|ACTIONS_.*)$"} |
		{store: "file", name: =~#"(?i)(^|[/\\])(proc|\.git|\.git-credentials|\.plan|\.pgpass)([/\\]|$)"#}
	message: "this is a credential of the pipeline or of the state, not of the stack: give the stack a secret of its own"
}

// The undo of a plan is left out: it deletes what that same plan made, or repeats a replacement that is found here.
rules: "baseline/destructive": {
	each: "action"
	forbid: impact: "destructive"
	message: "data is lost: if that is meant, add a waiver"
}
