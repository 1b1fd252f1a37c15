package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// networkCommands do what scripts need of ip, nft, sysctl and ping, so that they need only Go.
// Each takes "-n NETNS" first, to work in a named namespace.
func networkCommands() map[string]func(*testscript.TestScript, bool, []string) {
	type command func(*testscript.TestScript, []string) error
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range map[string]command{"ip": ipCommand, "nft": nftCommand, "sysctl": sysctlCommand, "bridges": bridgesCommand, "reach": reachCommand, "reboot": rebootCommand} {
		commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			netns := "."
			if len(args) > 1 && args[0] == "-n" {
				netns, args = args[1], args[2:]
			}
			_, _ = ts.Stdout().Write(nil) // so that no output is not taken for the previous command's
			err := inNetns(netns, func() error { return run(ts, args) })
			if !neg || errors.Is(err, errScriptUsage) {
				ts.Check(err)
			} else if err == nil {
				ts.Fatalf("unexpected success")
			}
		}
	}
	return commands
}

var errScriptUsage = errors.New("the test command does not take these arguments")

// spelled reports whether args are the words of a pattern, in which "_" is any word.
func spelled(args []string, pattern string) bool {
	return slices.EqualFunc(args, strings.Fields(pattern), func(arg, word string) bool { return word == "_" || word == arg })
}

func linkNamed(name string) netlink.Link {
	if link, err := netlink.LinkByName(name); err == nil {
		return link
	}
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: -1}} // fails whatever is done to it
}

func ipCommand(_ *testscript.TestScript, args []string) error {
	attrs := netlink.NewLinkAttrs()
	switch {
	case spelled(args, "netns add _"):
		return addNetns(args[2])
	case spelled(args, "netns del _"):
		path := filepath.Join(namespaceDir, args[2])
		return errors.Join(unix.Unmount(path, unix.MNT_DETACH), os.Remove(path))
	case spelled(args, "link add _ type bridge"):
		attrs.Name = args[2]
		return netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attrs})
	case spelled(args, "link add _ type veth peer _"):
		attrs.Name = args[2]
		return netlink.LinkAdd(&netlink.Veth{LinkAttrs: attrs, PeerName: args[6]})
	case spelled(args, "link del _"):
		return netlink.LinkDel(linkNamed(args[2]))
	case spelled(args, "link set _ up"):
		return netlink.LinkSetUp(linkNamed(args[2]))
	case spelled(args, "link set _ down"):
		return netlink.LinkSetDown(linkNamed(args[2]))
	case spelled(args, "link set _ mtu _"):
		mtu, _ := strconv.Atoi(args[4])
		return netlink.LinkSetMTU(linkNamed(args[2]), mtu)
	case spelled(args, "link set _ alias _"):
		return netlink.LinkSetAlias(linkNamed(args[2]), args[4])
	case spelled(args, "link set _ name _"):
		return netlink.LinkSetName(linkNamed(args[2]), args[4])
	case spelled(args, "link set _ master _"):
		return netlink.LinkSetMaster(linkNamed(args[2]), linkNamed(args[4]))
	case spelled(args, "link set _ netns _"):
		file, err := os.Open(filepath.Join(namespaceDir, args[4]))
		if err != nil {
			return err
		}
		defer file.Close()
		return netlink.LinkSetNsFd(linkNamed(args[2]), int(file.Fd()))
	case spelled(args, "addr add _ dev _"), spelled(args, "addr del _ dev _"):
		address, err := netlink.ParseAddr(args[2])
		if err != nil {
			return err
		}
		if args[1] == "del" {
			return netlink.AddrDel(linkNamed(args[4]), address)
		}
		address.Flags = unix.IFA_F_NODAD
		return netlink.AddrAdd(linkNamed(args[4]), address)
	case spelled(args, "route add default via _"):
		return netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(args[4])})
	}
	return errScriptUsage
}

func nftCommand(ts *testscript.TestScript, args []string) error {
	conn := &nftables.Conn{}
	switch {
	case spelled(args, "flush ruleset"):
		conn.FlushRuleset()
	case spelled(args, "flush table ip _"):
		conn.FlushTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: args[3]})
	case spelled(args, "add rule ip _ _ masquerade"):
		table := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: args[3]}
		conn.AddRule(&nftables.Rule{Table: table, Chain: &nftables.Chain{Name: args[4]}, Exprs: []expr.Any{&expr.Masq{}}})
	case spelled(args, "add chain ip _ _ hook forward policy drop"):
		conn.AddChain(&nftables.Chain{
			Table: conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: args[3]}), Name: args[4],
			Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookForward, Priority: nftables.ChainPriorityFilter,
			Policy: new(nftables.ChainPolicyDrop),
		})
	case spelled(args, "list chains"):
		return listChains(ts, conn)
	default:
		return errScriptUsage
	}
	return conn.Flush()
}

// listChains prints each chain with its table, its policy and its number of rules.
func listChains(ts *testscript.TestScript, conn *nftables.Conn) error {
	chains, err := conn.ListChains()
	var lines []string
	for _, chain := range chains {
		rules, err := conn.GetRules(chain.Table, chain)
		if err != nil {
			return err
		}
		family := map[nftables.TableFamily]string{nftables.TableFamilyIPv4: "ip", nftables.TableFamilyIPv6: "ip6"}[chain.Table.Family]
		policy := "accept"
		if chain.Policy != nil && *chain.Policy == nftables.ChainPolicyDrop {
			policy = "drop"
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s rules=%d\n", family, chain.Table.Name, chain.Name, policy, len(rules)))
	}
	slices.Sort(lines)
	_, _ = fmt.Fprint(ts.Stdout(), strings.Join(lines, ""))
	return err
}

// sysctl NAME=VALUE
func sysctlCommand(_ *testscript.TestScript, args []string) error {
	name, value, ok := strings.Cut(strings.Join(args, " "), "=")
	if !ok || !strings.HasPrefix(name, "net.") {
		return errScriptUsage
	}
	return setSysctl(name, value)
}

// bridges prints a line for each bridge, such as: br0 up mtu=1460 10.1.0.1/24 nat marked
func bridgesCommand(ts *testscript.TestScript, args []string) error {
	if len(args) > 0 {
		return errScriptUsage
	}
	links, badLinks := netlink.LinkList()
	tables, badTables := (&nftables.Conn{}).ListTables()
	slices.SortFunc(links, func(a, b netlink.Link) int { return strings.Compare(a.Attrs().Name, b.Attrs().Name) })
	for _, link := range links {
		if link.Type() != "bridge" {
			continue
		}
		attrs := link.Attrs()
		words := []string{attrs.Name, "down", fmt.Sprint("mtu=", attrs.MTU)}
		if attrs.Flags&net.FlagUp != 0 {
			words[1] = "up"
		}
		addresses, err := netlink.AddrList(link, netlink.FAMILY_ALL)
		if err != nil {
			return err
		}
		for _, address := range addresses {
			if !address.IP.IsLinkLocalUnicast() {
				words = append(words, address.IPNet.String())
			}
		}
		if slices.ContainsFunc(tables, func(table *nftables.Table) bool { return table.Name == "plan-"+attrs.Name }) {
			words = append(words, "nat")
		}
		note, _, marked := strings.Cut(attrs.Alias, "[plan:")
		if note = strings.TrimSpace(note); note != "" {
			words = append(words, strconv.Quote(note))
		}
		if marked {
			words = append(words, "marked")
		}
		_, _ = fmt.Fprintln(ts.Stdout(), strings.Join(words, " "))
	}
	return errors.Join(badLinks, badTables)
}

// reach FROM TO ADDRESS sends a packet from one namespace to an address of another ("." is
// the script's), waits for the answer, and prints the source address that the far end saw.
func reachCommand(ts *testscript.TestScript, args []string) error {
	if len(args) != 3 {
		return errScriptUsage
	}
	var server net.PacketConn
	ts.Check(inNetns(args[1], func() (err error) {
		server, err = net.ListenPacket("udp", net.JoinHostPort(args[2], "0"))
		return err
	}))
	defer server.Close()
	go func() {
		for {
			_, peer, err := server.ReadFrom(make([]byte, 1))
			if err != nil {
				return
			}
			_, _ = server.WriteTo([]byte(peer.(*net.UDPAddr).IP.String()), peer)
		}
	}()
	var client net.Conn
	err := inNetns(args[0], func() (err error) {
		client, err = net.DialUDP("udp", nil, server.LocalAddr().(*net.UDPAddr))
		return err
	})
	if err != nil {
		return err
	}
	defer client.Close()
	answer := make([]byte, 64)
	for range 25 { // the first packets can be lost while a new link comes up
		_, _ = client.Write([]byte{0})
		_ = client.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
		var size int
		if size, err = client.Read(answer); err == nil {
			_, _ = fmt.Fprintln(ts.Stdout(), string(answer[:size]))
			break
		}
	}
	return err
}

// reboot moves the script to a new, empty namespace.
func rebootCommand(_ *testscript.TestScript, args []string) error {
	if len(args) > 0 {
		return errScriptUsage
	}
	return newNetwork()
}
