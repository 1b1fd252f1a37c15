package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// freeTextKeys are the well-known keys, or the starts of them, whose values LXD does not confine to a form.
var freeTextKeys = []string{"cloud-init.", "raw.", "dns.domain", "dns.search", "linux.kernel_modules", "security.syscalls.", "snapshots.pattern"}

// publicDeviceKeys hold numbers, sizes, addresses, the names of objects, or one of a few words.
var publicDeviceKeys = []string{
	"type", "nictype", "name", "network", "parent", "pool", "source", "hwaddr", "host_name", "mtu", "vlan", "vlan.tagged", "size", "size.state",
	"listen", "connect", "bind", "uid", "gid", "mode", "major", "minor", "boot.priority", "propagation",
	IPv4Key, IPv6Key, "ipv4.gateway", "ipv6.gateway", "ipv4.routes", "ipv6.routes", "ipv4.routes.external", "ipv6.routes.external",
	"limits.ingress", "limits.egress", "limits.max", "limits.read", "limits.write",
	"security.acls", "security.acls.default.ingress.action", "security.acls.default.egress.action",
}

// publicKey reports whether a configuration or device key is one whose value is harmless to publish.
func publicKey(path schema.Path) bool {
	key := path[len(path)-1]
	switch {
	case boolean(key):
		return true
	case path[0] == "devices":
		return slices.Contains(publicDeviceKeys, key)
	case path[0] != "config" || HasAnyPrefix(key, freeTextKeys):
		return false
	}
	return slices.Contains(instanceKeys, key) || slices.Contains(networkKeys, key) || strings.HasPrefix(key, "security.acls.")
}

// HasAnyPrefix reports whether a key starts with one of the prefixes.
func HasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
