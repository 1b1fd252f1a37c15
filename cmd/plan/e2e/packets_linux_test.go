//go:build lab

package e2e

import (
	"encoding/json/v2"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/canonical/lxd/shared/api"
	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/schema"
)

var packetRounds = flag.Int("packets.rounds", 3, "the number of random topologies to probe")

// A sender is a namespace that probes are sent from.
type sender struct {
	name string
	in   netns
	// network is the address of a guest's, and "" beyond the host.
	network   string
	addresses []netip.Addr
}

// An arrival is a flow as the probes see it.
type arrival struct {
	from, to, protocol string
	port, version      int
}

// A packetLab is the guests of a topology, and two namespaces beyond their host.
type packetLab struct {
	*networkLab
	topology
	senders []sender
}

// TestLabPackets holds plan analyze to what passes in random topologies. Each is an edit of the one before.
func TestLabPackets(t *testing.T) {
	t.Parallel()
	l := &packetLab{networkLab: newPacketHost(t), topology: newTopology(rand.New(rand.NewPCG(*soakSeed, 0)))}
	l.addOutsiders()
	var earlier map[arrival]bool
	var reportedInAll int
	var inVain []string
	for round := range *packetRounds {
		spec := l.spec(l.socket)
		plan := l.run(l.host, spec, "plan", "compile", "-")
		l.run(l.host, plan, "plan", "exec", "-")
		if round == 0 {
			l.addGuests()
		}
		var analysis schema.Analysis
		if err := json.Unmarshal([]byte(l.run(l.host, plan, "plan", "analyze", "--format", "json", "-")), &analysis); err != nil {
			t.Fatal(err)
		}
		reported := l.reported(analysis, schema.Opened, schema.Kept)
		passed := l.probe(reported)
		opened, closed := l.reported(analysis, schema.Opened), l.reported(analysis, schema.Closed)
		for flow := range passed {
			if !reported[flow] || !earlier[flow] && !opened[flow] {
				t.Errorf("round %d: %+v passes, and is not reported, or not as opened", round, flow)
			}
		}
		for flow := range earlier {
			if !reported[flow] && !closed[flow] {
				t.Errorf("round %d: %+v is reported no longer, and not as closed", round, flow)
			}
		}
		for flow := range reported {
			if !passed[flow] {
				inVain = append(inVain, fmt.Sprint(round, flow))
			}
		}
		t.Logf("round %d: %d flows are reported and %d pass; %d unknowns", round, len(reported), len(passed), len(analysis.Unknown))
		if t.Failed() {
			t.Fatal(spec)
		}
		earlier, reportedInAll = reported, reportedInAll+len(reported)
	}
	if 20*len(inVain) >= reportedInAll {
		slices.Sort(inVain)
		t.Errorf("of %d reported flows, these %d do not pass:\n%s", reportedInAll, len(inVain), strings.Join(inVain, "\n"))
	}
}

// newPacketHost starts a lab of its own, whose kernel does not filter between the ports of a bridge, as one without br_netfilter does not.
func newPacketHost(t *testing.T) *networkLab {
	script, lab := filepath.Join(repoRoot, "testdata", "lab", "lxd-lab"), &lxdLab{dir: lxdLabDir() + "-packets"}
	t.Cleanup(func() {
		if err := lab.run(script, "down"); err != nil {
			t.Error(err)
		}
	})
	if err := lab.run(script, "up"); err != nil {
		t.Fatal(err)
	}
	host, err := lxdLabNetns(lab.dir)
	if err != nil {
		t.Fatal(err)
	}
	l := newNetworkLab(t, host, filepath.Join(lab.dir, "a", "unix.socket"))
	l.run(host, "", "sysctl", "-qew", "net.bridge.bridge-nf-call-iptables=0", "net.bridge.bridge-nf-call-ip6tables=0")
	return l
}

// addOutsiders links the host to the internet, which has routes only to public addresses, and to an office that routes all through it.
func (l *packetLab) addOutsiders() {
	internet, office := l.neighbour("pkinternet", internetAddress), l.neighbour("pkoffice", officeAddress)
	l.ip(l.host, "address add "+publicDoor+"/24 dev pkinternet", "address add "+publicDoor6+"/64 dev pkinternet nodad", "address add "+privateDoor+"/24 dev pkoffice")
	l.ip(internet, "address add "+internetAddress6+"/64 dev eth0 nodad", "route add "+publicForwards+" via "+publicDoor, "route add "+publicSubnets6+" via "+publicDoor6)
	l.ip(office, "route add default via "+privateDoor)
	l.senders = []sender{
		{name: "the internet", in: internet, addresses: []netip.Addr{netip.MustParseAddr(internetAddress), netip.MustParseAddr(internetAddress6)}},
		{name: "the office", in: office, addresses: []netip.Addr{netip.MustParseAddr(officeAddress)}},
	}
}

// addGuests gives each guest its addresses and routes, and has it answer on each port with its name and that port.
func (l *packetLab) addGuests() {
	for _, g := range l.guests {
		var state api.InstanceState
		if err := json.Unmarshal([]byte(l.lxc("query", "/1.0/instances/"+g.name+"/state?project=packets")), &state); err != nil {
			l.Fatal(err)
		}
		s := sender{name: g.name, in: netns(fmt.Sprintf("/proc/%d/ns/net", state.Pid)), network: g.link.name, addresses: g.addresses()}
		if g.isLeased {
			i := slices.IndexFunc(state.Network["eth0"].Addresses, func(a api.InstanceStateNetworkAddress) bool { return a.Family == "inet" })
			s.addresses[0] = netip.MustParseAddr(state.Network["eth0"].Addresses[i].Address)
		}
		l.run(s.in, "", "sysctl", "-qw", "net.ipv6.conf.eth0.accept_ra=0")
		l.ip(s.in, "address flush dev eth0 scope global", "link set lo up", "link set eth0 up")
		for i, address := range s.addresses {
			subnet := g.link.subnets[i]
			l.ip(s.in, fmt.Sprintf("address add %s/%d dev eth0 %s", address, subnet.Bits(), []string{"", "nodad"}[i]), "route replace default via "+subnet.Addr().String())
			for _, port := range probedPorts {
				l.answer(s, netip.AddrPortFrom(address, uint16(port)))
			}
		}
		for _, port := range probedPorts {
			l.answer(s, netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(port)))
		}
		l.senders = append(l.senders, s)
	}
}

func (l *packetLab) answer(s sender, at netip.AddrPort) {
	var streams net.Listener
	var packets net.PacketConn
	err := s.in.enter(func() (err error) {
		if streams, err = net.Listen("tcp", at.String()); err == nil {
			packets, err = net.ListenPacket("udp", at.String())
		}
		return err
	})
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { streams.Close(); packets.Close() })
	reply := []byte(fmt.Sprintln(s.name, at.Port()))
	go func() {
		for conn, err := streams.Accept(); err == nil; conn, err = streams.Accept() {
			_, _ = conn.Write(reply) // the probe misses it
			go func() { _, _ = io.Copy(io.Discard, conn); conn.Close() }()
		}
	}()
	go func() {
		buffer := make([]byte, 16)
		for _, from, err := packets.ReadFrom(buffer); err == nil; _, from, err = packets.ReadFrom(buffer) {
			_, _ = packets.WriteTo(reply, from) // the probe misses it
		}
	}()
}

func versionOf(address netip.Addr) int { return map[bool]int{true: 4, false: 6}[address.Is4()] }

// reported returns those of the flows that can be probed which an entry with one of the changes covers.
func (l *packetLab) reported(analysis schema.Analysis, changes ...schema.AccessChange) map[arrival]bool {
	flows := map[arrival]bool{}
	for _, entry := range analysis.Access {
		for _, s := range l.senders {
			for _, address := range s.addresses {
				if slices.Contains(changes, entry.Change) && s.name != entry.To && s.isSourceOf(entry, address) && l.canProbe(entry, address) {
					for _, protocol := range []string{"tcp", "udp"} {
						for _, port := range probedPorts {
							if (entry.Protocol == protocol || entry.Protocol == schema.AnyProtocol) && entry.PortMin <= port && port <= entry.PortMax {
								flows[arrival{s.name, entry.To, protocol, port, versionOf(address)}] = true
							}
						}
					}
				}
			}
		}
	}
	return flows
}

// canProbe is false between the guests of a link over a version of IP that the lab has not given them.
func (l *packetLab) canProbe(entry schema.Access, from netip.Addr) bool {
	target := l.senders[slices.IndexFunc(l.senders, func(s sender) bool { return s.name == entry.To })]
	return strings.Contains(entry.From, "/") || from.Is4() || len(target.addresses) > 1
}

// isSourceOf reads an entry as the manual says to.
func (s sender) isSourceOf(entry schema.Access, address netip.Addr) bool {
	prefix, err := netip.ParsePrefix(entry.From)
	switch {
	case err != nil:
		return slices.Contains([]string{s.name, s.network}, entry.From) && (entry.IPVersion == 0 || entry.IPVersion == versionOf(address))
	case s.name == "the internet":
		return entry.Public && prefix.Contains(address)
	case s.network != "" && entry.Routed:
		return false
	}
	return prefix.Contains(address)
}

// probe sends from everywhere to every guest and door. It tries again, with more patience, while something that is expected has not passed.
func (l *packetLab) probe(expected map[arrival]bool) map[arrival]bool {
	destinations := slices.Clone(l.doors)
	for _, s := range l.senders[2:] {
		for _, address := range s.addresses {
			for _, port := range probedPorts {
				destinations = append(destinations, netip.AddrPortFrom(address, uint16(port)))
			}
		}
	}
	var mu sync.Mutex
	passed := map[arrival]bool{}
	for _, patience := range []time.Duration{200 * time.Millisecond, time.Second} {
		var probes errgroup.Group
		probes.SetLimit(300)
		for _, s := range l.senders {
			for _, to := range destinations {
				for _, protocol := range []string{"tcp", "udp"} {
					probes.Go(func() error {
						flow, err := s.call(protocol, to, patience)
						mu.Lock()
						defer mu.Unlock()
						if flow.to != "" && flow.to != s.name {
							passed[flow] = true
						}
						return err
					})
				}
			}
		}
		if err := probes.Wait(); err != nil {
			l.Fatal(err)
		}
		if len(passed) == len(expected) {
			break
		}
	}
	return passed
}

// call returns an arrival without a target if no one answers.
func (s sender) call(protocol string, to netip.AddrPort, patience time.Duration) (flow arrival, err error) {
	var conn net.Conn
	err = s.in.enter(func() error {
		conn, _ = net.DialTimeout(protocol, to.String(), patience) // a refusal is a result
		return nil
	})
	if conn == nil {
		return flow, err
	}
	defer conn.Close()
	flow = arrival{from: s.name, protocol: protocol, version: versionOf(to.Addr())}
	err = conn.SetDeadline(time.Now().Add(patience))
	reply := make([]byte, 64)
	_, _ = conn.Write([]byte("?")) // so is silence
	size, _ := conn.Read(reply)
	_, _ = fmt.Sscan(string(reply[:size]), &flow.to, &flow.port)
	return flow, err
}
