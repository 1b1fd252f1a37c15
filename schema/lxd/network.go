package lxd

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/plan/plan/schema"
)

// The keys that hold the address of a network or a NIC.
const (
	IPv4Key = "ipv4.address"
	IPv6Key = "ipv6.address"
)

var addressKeys = []string{IPv4Key, IPv6Key}

// Gateways returns the outputs that follow from a network's configuration; "" for an address that is turned off.
func Gateways(config map[string]string) map[string]string {
	outputs := map[string]string{}
	for key, output := range map[string]string{IPv4Key: "gateway", IPv6Key: "gateway6"} {
		if prefix, err := netip.ParsePrefix(config[key]); err == nil {
			outputs[output] = prefix.Addr().String()
		} else if config[key] == "none" {
			outputs[output] = ""
		}
	}
	return outputs
}

// GatewaysOf is [Gateways] for a resource.
func GatewaysOf(r *schema.Resource) map[string]string {
	return Gateways(map[string]string{IPv4Key: text(r, "config", IPv4Key), IPv6Key: text(r, "config", IPv6Key)})
}

func checkNetwork(r *schema.Resource, report schema.Report) {
	name := r.Name
	fitsLink := len(name) >= 2 && len(name) <= 15 && alphanumeric(name, "-_.") && name != ".."
	switch {
	case !schema.Known(name):
	case text(r, "type") == "bridge" && !fitsLink:
		report.Error(schema.Path{"name"}, fmt.Sprintf("%q cannot name a bridge", name), `set name to 2 to 15 letters, digits, "-", "_" and "."`)
	case name == "" || strings.ContainsAny(name, "/?&+:"):
		report.Error(schema.Path{"name"}, fmt.Sprintf("%q cannot name a network", name), "set name to text without any of / ? & + :")
	}
	for _, key := range addressKeys {
		checkNetworkAddress(key, text(r, "config", key), report)
	}
}

func checkNetworkAddress(key, value string, report schema.Report) {
	if value == "" || value == "auto" || value == "none" || !schema.Known(value) {
		return
	}
	example := "10.0.3.1/24"
	if key == IPv6Key {
		example = "fd42:3::1/64"
	}
	switch prefix, err := netip.ParsePrefix(value); {
	case err != nil || prefix.Addr().Is4() != (key == IPv4Key):
		report.Error(schema.Path{"config", key}, fmt.Sprintf("%q is not an %s address with a prefix length", value, family(key)),
			fmt.Sprintf(`write the network's own address, such as %q, or "auto" or "none"`, example))
	case prefix == prefix.Masked():
		report.Error(schema.Path{"config", key}, fmt.Sprintf("%s is the network, and LXD wants its own address in it", value),
			fmt.Sprintf(`write "%s/%d"`, prefix.Addr().Next(), prefix.Bits()))
	}
}

func family(key string) string { return "IP" + key[2:4] }

// staticAddresses parses the value of a NIC's address key. Routed and ipvlan NICs take a list, the latter with prefix lengths.
func staticAddresses(key, value string) ([]netip.Addr, error) {
	if value == "" || value == "none" {
		return nil, nil
	}
	var addresses []netip.Addr
	for item := range strings.SplitSeq(value, ",") {
		item, _, _ = strings.Cut(strings.TrimSpace(item), "/")
		address, err := netip.ParseAddr(item)
		if err != nil || address.Is4() != (key == IPv4Key) {
			return nil, fmt.Errorf("%q is not an %s address", value, family(key))
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}
