package host

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// BridgeKind is the name of the kind.
const BridgeKind = "host.bridge"

// RemadeFact is when a bridge that had been lost was made again, without its ports. It is a [schema.SortableTime] of the host's.
const RemadeFact = "remade"

// The values of [Masquerade.Firewall].
const (
	NFTables = "nftables"
	IPTables = "iptables"
)

// A Bridge is the normalised props of a host.bridge.
type Bridge struct {
	CIDR       string     `json:"cidr,omitzero"`
	MTU        int        `json:"mtu"`
	Up         bool       `json:"up"`
	Netns      string     `json:"netns,omitzero"`
	Masquerade Masquerade `json:"masquerade"`
	Persist    bool       `json:"persist,omitzero"`
}

// Masquerade describes a bridge's source NAT. Unless it is enabled, it has no other field.
type Masquerade struct {
	Enabled  bool     `json:"enabled"`
	Uplink   string   `json:"uplink,omitzero"`
	Except   []string `json:"except,omitzero"`
	Firewall string   `json:"firewall,omitzero"`
}

// Network returns the bridge's network, which is not valid while cidr is a placeholder.
func (b Bridge) Network() netip.Prefix {
	network, _ := netip.ParsePrefix(b.CIDR)
	return network
}

// Gateway returns the first host address of a network, with the network's length.
func Gateway(network netip.Prefix) netip.Prefix {
	return netip.PrefixFrom(network.Masked().Addr().Next(), network.Bits())
}

func predictGateway(r *schema.Resource) map[string]string {
	network, err := netip.ParsePrefix(text(r, "cidr"))
	if err != nil {
		return nil
	}
	return map[string]string{"gateway": Gateway(network).Addr().String()}
}

func spellBridge(r *schema.Resource, report schema.Report) {
	ipv4 := !strings.Contains(text(r, "cidr"), ":")
	masquerade := schema.Props{"enabled": ipv4}
	switch given := r.Props["masquerade"].(type) {
	case bool:
		masquerade["enabled"] = given
	case schema.Props:
		masquerade = schema.Overlay(schema.Props{"enabled": true}, given)
	}
	bridge, ok := schema.DecodeOrReport[Bridge](schema.Overlay(r.Props, schema.Props{"masquerade": masquerade}), report)
	if !ok {
		return
	}
	bridge.CIDR = schema.CanonicalIP(bridge.CIDR)
	if m := &bridge.Masquerade; m.Enabled {
		if m.Firewall == "" {
			m.Firewall = NFTables
		}
		if m.Except == nil && ipv4 {
			m.Except = []string{"10.0.0.0/8"}
		}
		except := []string{}
		for _, network := range m.Except {
			if network := schema.CanonicalIP(network); !slices.Contains(except, network) {
				except = append(except, network)
			}
		}
		m.Except = except
	} else {
		*m = Masquerade{}
	}
	r.Props = schema.PropsOf(bridge)
}

func text(r *schema.Resource, field string) string {
	value, _ := r.Props[field].(string)
	return value
}
