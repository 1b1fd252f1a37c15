package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// The keys that LXD reads as booleans. No key is one for some objects and not for others.
var (
	instanceBooleans = []string{
		"agent.nic_config", "boot.autostart", "boot.debug_edk2", "limits.memory.hugepages", "limits.memory.swap",
		"migration.incremental.memory", "migration.stateful", "nvidia.runtime", "security.agent.metrics", "security.csm",
		"security.delegate_bpf", "security.devlxd", "security.devlxd.images", "security.devlxd.management.volumes",
		"security.guestapi", "security.guestapi.images", "boot.autorestart",
		"security.idmap.isolated", "security.nesting", "security.privileged", "security.protection.delete",
		"security.protection.shift", "security.protection.start", "security.secureboot", "security.sev", "security.sev.policy.es",
		"security.syscalls.blacklist_compat", "security.syscalls.blacklist_default", "security.syscalls.deny_compat",
		"security.syscalls.deny_default", "security.syscalls.intercept.bpf", "security.syscalls.intercept.bpf.devices",
		"security.syscalls.intercept.mknod", "security.syscalls.intercept.mount", "security.syscalls.intercept.mount.shift",
		"security.syscalls.intercept.sched_setscheduler", "security.syscalls.intercept.setxattr",
		"security.syscalls.intercept.sysinfo", "snapshots.schedule.stopped",
	}
	deviceBooleans = []string{
		"gvrp", "ipv4.neighbor_probe", "ipv6.neighbor_probe", "nat", "optional", "ownership.inherit", "proxy_protocol", "readonly",
		"recursive", "required", "security.acls.default.egress.logged", "security.acls.default.ingress.logged",
		"security.ipv4_filtering", "security.ipv6_filtering", "security.mac_filtering", "security.port_isolation", "shift",
	}
	networkBooleans = []string{
		"gvrp", "ipv4.dhcp", "ipv4.firewall", "ipv4.l3only", "ipv4.nat", "ipv4.routes.anycast", "ipv4.routing", "ipv6.dhcp",
		"ipv6.dhcp.stateful", "ipv6.firewall", "ipv6.l3only", "ipv6.nat", "ipv6.routes.anycast", "ipv6.routing",
		"security.acls.default.egress.logged", "security.acls.default.ingress.logged",
	}
)

// The other well-known keys, for catching a misspelling in a spec or a policy. LXD takes more.
var (
	instanceKeys = []string{
		"boot.autostart.delay", "boot.autostart.priority", "boot.host_shutdown_timeout", "boot.mode", "boot.stop.priority",
		"cloud-init.network-config", "cloud-init.user-data", "cloud-init.vendor-data", "cluster.evacuate", "limits.cpu",
		"limits.cpu.allowance", "limits.cpu.nodes", "limits.cpu.pin_strategy", "limits.cpu.priority", "limits.disk.priority",
		"limits.hugepages.1GB", "limits.hugepages.1MB", "limits.hugepages.2MB", "limits.hugepages.64KB", "limits.max_bus_ports",
		"limits.memory", "limits.memory.enforce", "limits.memory.swap.priority", "limits.network.priority", "limits.processes",
		"linux.kernel_modules", "linux.kernel_modules.load", "placement.group", "raw.apparmor", "raw.idmap", "raw.lxc", "raw.qemu",
		"raw.qemu.conf", "raw.seccomp", "security.idmap.base", "security.idmap.size", "security.syscalls.allow",
		"security.syscalls.deny", "snapshots.expiry", "snapshots.pattern", "snapshots.schedule",
	}
	networkKeys = []string{
		"bridge.driver", "bridge.external_interfaces", "bridge.hwaddr", "bridge.mode", "bridge.mtu", "dns.domain", "dns.mode",
		"dns.nameservers", "dns.search", "ipv4.address", "ipv4.dhcp.expiry", "ipv4.dhcp.gateway", "ipv4.dhcp.ranges",
		"ipv4.gateway", "ipv4.nat.address", "ipv4.nat.order", "ipv4.ovn.ranges", "ipv4.routes", "ipv6.address", "ipv6.dhcp.expiry",
		"ipv6.dhcp.ranges", "ipv6.gateway", "ipv6.nat.address", "ipv6.nat.order", "ipv6.ovn.ranges", "ipv6.routes", "mtu",
		"network", "parent", "raw.dnsmasq", "security.acls", "vlan",
	}
)

func boolean(key string) bool {
	return slices.Contains(instanceBooleans, key) || slices.Contains(deviceBooleans, key) || slices.Contains(networkBooleans, key)
}

func configKeys(lists ...[]string) map[string][]string {
	return map[string][]string{"config": slices.Concat(lists...)}
}

// KnownInstanceKey reports whether a configuration key is well known, or in one of the groups whose keys are free.
func KnownInstanceKey(key string) bool {
	free := []string{"user.", "environment.", "limits.kernel.", "linux.sysctl.", "nvidia.", "cloud-init."}
	return HasAnyPrefix(key, free) || slices.Contains(instanceBooleans, key) || slices.Contains(instanceKeys, key)
}

// Items splits one of LXD's lists.
func Items(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })
}

// SuggestInstanceKey returns the next step for a configuration key that LXD does not know.
func SuggestInstanceKey(key string) string {
	return schema.Suggest(key, slices.Concat(instanceBooleans, instanceKeys)) + ` (keys of your own start with "user.")`
}
