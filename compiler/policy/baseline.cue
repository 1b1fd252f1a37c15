// The built-in policy, builtin:baseline.
import (
	"strconv"
	"strings"
)

_container: "lxd.instance" | "lxd.profile"

// An empty value unsets a key, and is no finding.
_set: {"$literal": !=""} | {"$secret": _} | {"$ref": _}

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

_loosened: config: {[=~#"^security\.(syscalls\.intercept\.(mount|bpf|sched_setscheduler)|delegate_bpf|(devlxd|guestapi)\.(images|management\..*))$"#]: "true"} |
	{[=~#"^security\.syscalls\.(deny|blacklist)_default$"#]: "false"} |
	{[=~#"^(security\.syscalls\.(allow|whitelist)|security\.idmap\.base|volatile\.(last_state\.)?idmap.*|linux\.kernel_modules)$"#]: _set}

rules: "baseline/confinement": {
	each: "resource"
	where: kind: _container
	// No name is empty, so the last two leave the rule undecided where a name hides what the instance inherits.
	forbid: _loosened | {uses: [string]: _loosened & {kind: _container}} | {profiles: [...""]} | {source: copy: ""}
	message: "this loosens a container's system call filter or id map, or gives it a way into the host's kernel or LXD"
}

// A disk without a pool is a path on the host, or is mounted with the host's Ceph keys, unless it is cloud-init's.
_hostPath: {type: "disk", pool?: "", source: !~"^(cloud-init:config)?$"} |
	{type: "disk", source: =~#"^/|(^|/)\.\.(/|$)|^ceph(fs)?:"#} |
	{type: "disk", source: =~"^(container|virtual-machine|image)s?/"} |
	{type: "disk", "source.type": !="custom" & !=""} |
	{type: "unix-block" | "unix-char" | "unix-hotplug" | "usb" | "pci" | "gpu" | "infiniband"} |
	{type: "proxy", bind: !="host" & !="", connect: =~"^unix:"} |
	{type: "proxy", bind?: "host" | "", listen: =~"^unix:[^@]"}
_hostFiles: {devices: [string]: _hostPath} | {config: "nvidia.runtime": "true"}

// A pool's source is a folder, a disk or a dataset of the host, which LXD may format, and empties when the pool goes.
_hostStorage: kind: "lxd.pool"
_hostStorage: config: {[=~#"^(source|ceph\.osd\.pool_name|cephfs\.path)$"#]: _set} |
	{[=~#"^(source\.(wipe|recover)|lvm\.vg\.force_reuse)$"#]: "true"}

rules: "baseline/host-path": {
	each: "resource"
	where: kind: _container | "lxd.pool"
	forbid:  _hostFiles | {uses: [string]: _hostFiles & {kind: _container}} | _hostStorage
	message: "this exposes the host's files or devices: use a storage volume, in a pool without a source"
}

_hostRoutes: [=~#"^ipv[46]\.routes(\.external)?$"#]: _set

// A proxy that listens in the instance connects from the host, and so reaches all that the host can.
_hostLink: {type: "nic", nictype: !="bridged" & !="p2p" & !="ovn" & !=""} |
	{type: "proxy", bind: !="host" & !="", connect: !~"^unix:"} |
	_hostRoutes

// A default target takes every port of an address from the host, and no one but the host has business with these addresses.
_hostAddress: {kind: "lxd.forward", config: target_address: _set} |
	{kind: "lxd.forward", listenAddress: =~#"^(127\.|169\.254\.|::1$|fe[89ab][0-9a-f]:)"#}

// An address opens the daemon to the network. The other keys say whom it trusts, so that to unset one is a finding too.
_serverAccess: kind: "lxd.server"
_serverAccess: config: {[=~#"^(core|cluster)\.\w+_address$"#]: !~#"^((127(\.\d+){3}|\[::1\])(:\d+)?)?$"#} |
	{[=~#"^(core\.(trust_|https_(allowed|trusted)_|metrics_authentication$)|(acme|authorization|candid|oidc|openfga|rbac)\.)"#]: _}

rules: "baseline/host-network": {
	each: "resource"
	where: kind: =~"^lxd\\."
	forbid: {devices: [string]: _hostLink} |
		{uses: [string]: {kind: _container, devices: [string]: _hostLink}} |
		_hostAddress |
		_serverAccess |
		{kind: "lxd.network", type: "physical" | "sriov" | "macvlan"} |
		{kind: "lxd.network", config: _hostRoutes | {[=~#"^(bridge\.external_interfaces$|tunnel\.|bgp\.)"#]: _set}}
	message: "this reaches the host's own interfaces, routes or loopback, or lets others into LXD: use a bridge or, if that is meant, add a waiver"
}

_rawKey: [=~"^raw\\."]: _set
_raw: {config: _rawKey} | {devices: [string]: _rawKey}

rules: "baseline/raw-key": {
	each: "resource"
	where: kind: =~"^lxd\\."
	forbid: _raw | {uses: [string]: _raw & {kind: _container}}
	message: "a raw key goes round LXD's checks: remove it"
}

rules: "baseline/host-command": {
	each: "resource"
	where: kind: "lxd.project" | "lxd.server"
	forbid: config: [=~#"\.compression_algorithm$"#]: !~"^(none|bzip2|gzip|lz4|lzma|pigz|pzstd|squashfs|xz|zstd)?$"
	message: "LXD runs a compression algorithm as a command on the host: name a usual one, such as zstd, without arguments"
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

// The rule finds what would open such a port, and then any other path by which one is open.
rules: "baseline/open-port": {
	each: ["resource", "access"]
	where: {kind: "openstack.securityGroup" | "lxd.forward" | _container} | {known: true, public: true}
	forbid: {rules: [..._openRule]} | {devices: [string]: _openProxy} | _openForward | _openFlow
	undecided: "defer"
	message:   "an administrative port is open to the world: narrow the addresses that can reach it"
}

// Whoever names a port's group as remoteGroup lets in its pairs too.
rules: "baseline/unfiltered-port": {
	each: "resource"
	where: kind: "openstack.port"
	forbid: {portSecurity: false} | {allowedAddressPairs: [...{ip: _wideRange | {"$literal": _wideRange}}]}
	undecided: "defer"
	message:   "the port may send from addresses that are not its own: keep portSecurity on, and narrow allowedAddressPairs"
}

// A prefix shorter than /16, or than /48 of IPv6.
_wideRange: =~#"/(\d|1[0-5])$|:.*/([1-3]\d|4[0-7])$"#

_openRule: {
	direction: "ingress"
	protocol:  "tcp" | "any"
	remoteCIDR: _world | {"$literal": =~"/[0-7]$"}
} & _hasAdminPort

_openFlow: {protocol: "tcp", from: _world} & _hasAdminPort

// A prefix shorter than /8, or than /16 of public IPv6, is the world in pieces.
_world: =~"/[0-7]$|^[23][0-9a-fA-F]{3}:.*/([89]|1[0-5])$"

_hasAdminPort: or([for port in _adminPorts {portMin: <=port, portMax: >=port}])

_openProxy: {
	type:   "proxy"
	bind?:  "host" | ""
	listen: =~"^tcp:" & !~#"(?i)^tcp:(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|\[::1\]|\[f[cd][0-9a-f]{2}:)"#
} & ({listen: =~_withAdminPort} | {connect: =~"^tcp:" & =~_withAdminPort})

_openForward: {
	listenAddress: !~#"^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cd][0-9a-f]{2}:)"#
	ports: [...{protocol: "tcp", listen_port: =~_withAdminPort} | {protocol: "tcp", target_port: =~_withAdminPort}]
}

// A proxy's ports are text, such as "80,8000-8080", so a range is matched digit by digit.
_withAdminPort: #"(^|[:,])[\s+0]*(\#(strings.Join(_adminRanges, "|")))\s*(,[^:]*)?$"#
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

rules: "baseline/literal-secret": {
	each: ["resource", "output"]
	forbid: "$plaintext": _
	redact:  true
	message: "plans are published: write ${{ secret.env.NAME }} in place of the value"
}

_spelledOut: matchN(2, [{"$literal": !=""}, matchN(0, [{"$secret": _}])])

rules: "baseline/literal-credential": {
	each: "connection"
	forbid: {["password" | "token" | "applicationCredentialSecret" | "jwt"]: _spelledOut} |
		{oauth2: appSecret: _spelledOut} |
		{legacy: password: _spelledOut} |
		{"$plaintext": _}
	redact:  true
	message: "plans are published: write ${{ secret.env.NAME }} in place of the value"
}

// A secret may be a connection's whole address, or its host. Anywhere else it is sent to a server that the spec names.
_sendsSecret: {"$secret": _, "$literal": !~#"^(https?://|unix:/*|(:\d+)?(/.*)?)$"#} | {"$secret": _, "$ref": _}

rules: "baseline/secret-address": {
	each: "connection"
	forbid: {["address" | "authURL" | "controller"]: _sendsSecret} |
		{oauth2: ssoURL: _sendsSecret} |
		{kind: "image", address: "$secret": _}
	redact:  true
	message: "the secret in this address is sent to its server: write the address out"
}

// The variables of the state, of forges and CI systems, and of the runner's own tools.
_runnerVariable: =~"(?i)^(PLAN_(STATE|SECRET_KEY)|PG(SSL)?PASSWORD|(FORGE|PUSH|GITLAB|GITEA|VAULT|(GITHUB|GH)(_ENTERPRISE)?)_TOKEN)$" |
	=~"(?i)^(CI|ACTIONS|RUNNER|BUILDKITE|CIRCLE|JENKINS|CUE|GIT_CONFIG)_" |
	=~"(?i)^(SYSTEM_ACCESSTOKEN|DOCKER_AUTH_CONFIG|(HTTPS?|ALL|GO)_?PROXY)$"

// A path that leaves the working folder, on any system, or leads to a hidden file or a platform's login.
_runnerFile: =~#"^[/\\~]|:|~\d"# |
	(=~#"(^|[/\\])\.[^/\\]"# & !~#"^\.secrets?/[^./\\][^/\\]*$"#) |
	=~#"(?i)(^|[/\\])((clouds|secure)\.(ya?ml|json)|gha-creds-[^/\\]*)[. ]*$"#

_platformLogin: =~"(?i)^(OS_(PASSWORD|(AUTH_|ACCESS_)?TOKEN|APPLICATION_CREDENTIAL_SECRET|CLIENT_SECRET)|DECORT_(APP_SECRET|JWT|PASSWORD))$"

// Exec reads any variable or file that a spec names, and hands it to a machine or server of the spec's choice.
rules: "baseline/runner-secret": {
	each: "secret"
	forbid: {store: "env", name: _runnerVariable} |
		{store: "file", name: _runnerFile} |
		{store: "env", name: _platformLogin, usedBy: [...!~"^connection:"]} |
		matchN(2, [{usedBy: [...=~"^connection:"]}, {usedBy: [...!~"^connection:"]}])
	message: "this may be a credential of the pipeline, the state or a platform: give the stack a variable of its own, or a file in its folder"
}

// adopt passes, since plan import writes it. Without --live, an adoption lists a create and an update in case they are needed.
_notAnAdoption: {conditional: false} | {conditional: true, desired: adopt: false}

rules: "baseline/not-ours": {
	each: "action"
	forbid: {verb: "adopt", desired: takeOver: _} |
		{verb: "migrate", desired: migrateFrom: _} |
		{verb: "delete", unmanaged: true} |
		{foreign: [...{kind: "lxd.instance", name: _}]} |
		({foreign: [...{kind: "openstack.volume", name: _}]} & _notAnAdoption) |
		{verb: "create" | "update", recordOnly: false, desired: reuseIPs: true}
	message: "this takes, copies or deletes an object that is not the stack's: if that is meant, add a waiver"
}

rules: "baseline/destructive": {
	each: "action"
	forbid: impact: "destructive"
	message: "data is lost: if that is meant, add a waiver"
}

// Later plans can delete a disposable object without a waiver, so this is the moment to ask.
rules: "baseline/disposable": {
	each: "action"
	forbid: changes: [...{path: "disposable", to: true}]
	message: "this declares the data of an existing object not worth keeping: if that is true, add a waiver"
}

// Most of an undo deletes what the same plan made, or repeats a replacement that the rule above finds.
rules: "baseline/destructive-undo": {
	each: "undo"
	forbid: olderData: true
	message: "if the run fails, its undo loses data that is older than the plan: compile without --rollback or, if that is meant, add a waiver"
}
