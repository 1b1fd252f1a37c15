package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// PrivilegedKey makes a container's root the host's.
const PrivilegedKey = "security.privileged"

// The keys, or the starts of them, that weaken an instance's confinement when they are set, and when they are false.
var (
	weakeningKeys = []string{
		PrivilegedKey, "security.nesting", "security.syscalls.intercept.", "security.syscalls.allow", "security.syscalls.whitelist",
		"security.delegate_bpf", "security.devlxd.", "security.guestapi.", "linux.kernel_modules", "nvidia.runtime", "raw.",
	}
	confiningKeys = []string{"security.syscalls.deny_default", "security.syscalls.blacklist_default", "security.secureboot"}
)

// hostDevices are the types of device that hand an instance a piece of its host.
var hostDevices = []string{"unix-char", "unix-block", "unix-hotplug", "usb", "pci", "gpu", "infiniband", "proxy"}

// Weakenings lists the keys and devices of an instance or a profile that let a guest reach its host.
func Weakenings(fields schema.Props) []schema.Path {
	var paths []schema.Path
	config, _ := fields["config"].(schema.Props)
	for _, key := range schema.SortedKeys(config) {
		turnedOff := config[key] == "false"
		turnedOn := config[key] != "" && !turnedOff
		opens := turnedOn && HasAnyPrefix(key, weakeningKeys)
		unconfines := turnedOff && HasAnyPrefix(key, confiningKeys)
		if opens || unconfines {
			paths = append(paths, schema.Path{"config", key})
		}
	}
	devices, _ := fields["devices"].(schema.Props)
	for _, name := range schema.SortedKeys(devices) {
		value := func(key string) string {
			text, _ := schema.Path{name, key}.Lookup(devices).(string)
			return text
		}
		hostFolder := value("type") == "disk" && value("pool") == "" && value("source") != "" && !strings.HasPrefix(value("source"), "cloud-init:")
		hostNIC := value("nictype") == "physical" || value("nictype") == "sriov"
		if hostFolder || hostNIC || slices.Contains(hostDevices, value("type")) {
			paths = append(paths, schema.Path{"devices", name})
		}
		if value("type") == "proxy" && value("bind") != "" && value("bind") != "host" {
			paths = append(paths, schema.Path{"devices", name, "bind"})
		}
	}
	return paths
}
