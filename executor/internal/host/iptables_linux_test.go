package host

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Some builds of iptables print this warning among the rules, which the one in the lab does not.
func TestListingWithAWarningParses(t *testing.T) {
	const program = `#!/bin/sh
echo '# Warning: iptables-legacy tables present, use iptables-legacy to see them
-P POSTROUTING ACCEPT
-N PLAN-br0
-N PLAN-br01
-A POSTROUTING -s 10.2.0.0/24 -j PLAN-br01
-A POSTROUTING -s 10.1.0.0/24 -j PLAN-br0
-A PLAN-br0 -d 10.0.0.0/8 -j RETURN
-A PLAN-br0 -o eth0 -j MASQUERADE
-A PLAN-br01 ! -o br01 -j MASQUERADE'
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "iptables-nft"), []byte(program), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	lines, err := (&iptablesRules{ctx: t.Context(), listings: map[string][]string{}}).list(variant{family: ipv4}, "nat")
	if err != nil {
		t.Fatal(err)
	}
	set := readChain(lines, "br0")
	if set.edited || set.source != netip.MustParsePrefix("10.1.0.0/24") || set.Uplink != "eth0" || !slices.Equal(set.Except, []string{"10.0.0.0/8"}) {
		t.Errorf("read %+v from %q", set, lines)
	}
}
