package openstack

import (
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/schema"
)

func TestARangeIsKeptAsWrittenOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		address := netip.MustParseAddr(rapid.SampledFrom([]string{"203.0.113.7", "10.0.0.0", "0.0.0.0", "2001:db8::", "2001:db8::7"}).Draw(t, "address"))
		written := netip.PrefixFrom(address, rapid.IntRange(0, address.BitLen()).Draw(t, "bits"))
		rule := schema.Props{"direction": "ingress", "port": 22.0, "remoteCIDR": written.String()}
		group := &schema.Resource{Name: "g", Props: schema.Props{"denyEgress": true, "rules": []any{rule}}}
		var problems schema.Problems
		spellSecurityGroup(group, problems.About("g", group))
		checkSecurityGroup(group, problems.About("g", group))
		if kept := schema.Texts(group.Props, "rules", "remoteCIDR"); len(kept) != 1 || kept[0] != written.String() {
			t.Fatalf("%s became %v", written, kept)
		}
		if refused := problems.Err() != nil; refused != (written != written.Masked()) {
			t.Fatalf("%s: %v", written, problems)
		}
	})
}
