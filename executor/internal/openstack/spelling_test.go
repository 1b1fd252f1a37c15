package openstack

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

func TestARuleIsReadBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := openstack.Rule{
			Direction:  rapid.SampledFrom([]string{"ingress", openstack.Egress}).Draw(t, "direction"),
			Protocol:   rapid.SampledFrom([]string{"any", "TCP", "17", "icmp", "ipv6-icmp", "112", "200", "sctp"}).Draw(t, "protocol"),
			RemoteCIDR: rapid.SampledFrom([]string{"", "10.0.0.0/8", "10.0.0.1", "::/0", "FD00::1"}).Draw(t, "remote"),
		}.Canonical()
		if narrowed := rapid.Bool().Draw(t, "narrowed"); narrowed && rule.HasPorts() {
			rule.PortMin = rapid.IntRange(1, openstack.MaxPort).Draw(t, "min")
			rule.PortMax = rapid.IntRange(rule.PortMin, openstack.MaxPort).Draw(t, "max")
		} else if narrowed && rule.Protocol == openstack.ICMP {
			rule.ICMPType = new(rapid.IntRange(0, 255).Draw(t, "type"))
		}
		if got := writeRule("g", rule).read(); !schema.Equal(schema.ValueOf(got), schema.ValueOf(rule)) {
			t.Fatalf("%+v came back as %+v", rule, got)
		}
	})
}

func TestPortsInAnyOrderFollowTheNICs(t *testing.T) {
	want := openstack.Server{NICs: []openstack.NIC{{Network: "b"}, {Network: "a"}, {Network: "id-a", FixedIP: "10.1.0.1"}, {Port: "given"}}}
	on := func(network, name, address string) *port {
		return &port{neutronObject: neutronObject{ID: address, Name: name}, Network: "id-" + network, FixedIPs: []fixedIP{{Address: address}}}
	}
	ports := []*port{on("b", "", "10.2.0.9"), on("a", "", "10.1.0.9"), on("a", "", "10.1.0.1"), on("a", "given", "10.1.0.2")}
	dir := &directory{
		networks: indexOf("network", []*network{{neutronObject: neutronObject{ID: "id-a", Name: "a"}}, {neutronObject: neutronObject{ID: "id-b", Name: "b"}}}),
		groups:   indexOf[securityGroup]("", nil), volumes: indexOf[volume]("", nil), flavors: indexOf[flavor]("", nil),
	}
	target := serverTarget{&driver.Target{Want: &schema.Resource{Props: schema.PropsOf(want)}}, driver.Versions[openstack.Server]{All: []openstack.Server{want}}}
	rapid.Check(t, func(t *rapid.T) {
		observed := dir.read(target, &serverView{server: &server{Launched: "once"}, ports: rapid.Permutation(ports).Draw(t, "ports")}).observation()
		if !schema.Equal(observed.Fields["nics"], target.Want.Props["nics"]) || observed.Outputs["addresses"] != "10.2.0.9,10.1.0.9,10.1.0.1,10.1.0.2" {
			t.Fatalf("got %v and %v", observed.Fields["nics"], observed.Outputs)
		}
	})
}
