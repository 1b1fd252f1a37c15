// The built-in policy, builtin:baseline.
import "strings"

_container: "lxd.instance" | "lxd.profile"

// A setting is found on an instance or profile, and on each instance that gets
// it from a profile of the same plan, so that a waiver for the profile excuses no instance.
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
			uses: [string]: {kind: "lxd.profile", config: (setting.key): "true"}
		}
		message: setting.message
	}
}

// A disk without a pool is a path on the host, unless it is cloud-init's or Ceph's.
_hostPath: {type: "disk", pool?: _|_, source: !~"^(cloud-init:config$|ceph(fs)?:)"} |
	{type: "disk", pool: "", source: =~"^/"} |
	{type: "unix-block" | "unix-char"} |
	{type: "proxy", bind: "instance" | "container" | "guest", connect: =~"^unix:"}

rules: "baseline/host-path": {
	each: "resource"
	where: kind: _container
	forbid: {devices: [string]: _hostPath} | {uses: [string]: {kind: "lxd.profile", devices: [string]: _hostPath}}
	message: "this exposes the host's files or devices: use a storage volume"
}

_raw: config: [=~"^raw\\."]: _

rules: "baseline/raw-key": {
	each: "resource"
	where: kind: =~"^lxd\\."
	forbid: _raw | {uses: [string]: _raw & {kind: "lxd.profile"}}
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

_plainHTTP: =~"(?i)^http://" & !~#"(?i)^http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)"#

// SSH, Telnet, SMB, SQL Server, Docker, etcd, MySQL, RDP, PostgreSQL, VNC, WinRM,
// Redis, Kubernetes, Elasticsearch, the kubelet, memcached and MongoDB.
_adminPorts: [22, 23, 445, 1433, 2375, 2376, 2379, 3306, 3389, 5432, 5900, 5985, 5986, 6379, 6443, 9200, 10250, 11211, 27017]
_adminPortText: strings.Join([for port in _adminPorts {"\(port)"}], "|")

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
	// A prefix shorter than /8 is the world in pieces.
	remoteCIDR: =~"/[0-7]$"
} & or([for port in _adminPorts {portMin: <=port, portMax: >=port}])

_openProxy: {
	type:  "proxy"
	bind?: "host"
} & ({listen: =~#"^tcp:(0\.0\.0\.0|\[::\])?:(.*[,-])?(\#(_adminPortText))([,-]|$)"#} |
	{listen: =~#"^tcp:(0\.0\.0\.0|\[::\])?:"#, connect: =~#"^tcp:.*:(.*[,-])?(\#(_adminPortText))([,-]|$)"#})

// Text that the spec spells out, as opposed to a secret reference or a path.
_spelledOut: matchN(2, [{"$literal": =~"^[^/~]"}, _noSecret])
_noSecret: matchN(0, [{"$secret": _}])
_secretName: =~"(?i)(^|[._-])(pass(word|wd|phrase)|secret|token|(api|access|secret|private)[._-]?key)$"
// A private key, a password in a URL or in cloud-init's data, or a kubeadm token, anywhere in a value.
_secretText: "$literal": =~"-----BEGIN [A-Z ]*PRIVATE KEY" |
	=~#"://[^/\s:@]+:[^/\s@$]+@"# |
	=~#"(?m)^ *(password|plain_text_passwd): +["']?[^\s"'$]"# |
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

// The undo of a plan is left out: it deletes what that same plan made, or repeats a replacement that is found here.
rules: "baseline/destructive": {
	each: "action"
	forbid: impact: "destructive"
	message: "data is lost: if that is meant, add a waiver"
}
