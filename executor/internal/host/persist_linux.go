package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

const (
	unitDir = "/etc/systemd/system"
	// A link here is all that "systemctl enable" makes.
	wantsDir = unitDir + "/multi-user.target.wants"
	// bootedDir exists on a machine that systemd has started.
	bootedDir = "/run/systemd/system"
)

// A unit is the systemd service that makes a bridge at boot.
type unit struct {
	bridge string
	// body is the file as it is without a mark.
	body    string
	mark    schema.Mark
	enabled bool
}

func (u *unit) name() string { return "plan-bridge-" + u.bridge + ".service" }

// markLines marks the link before all else, as a creation does. A link that is there already keeps its hardware address.
func markLines(bridge string, mark schema.Mark) string {
	if mark == "" { // it has been abandoned
		return fmt.Sprintf("ExecStart=-ip link add name %s type bridge\n", bridge)
	}
	return fmt.Sprintf("ExecStart=-ip link add name %[1]s address %[2]s type bridge\nExecStart=ip link set dev %[1]s alias %[3]s\n",
		bridge, birthAddress(mark), driver.Description{Mark: mark})
}

var markedLines = regexp.MustCompile(`(?m)^ExecStart=-ip link add name \S+ address \S+ type bridge\nExecStart=ip link set dev \S+ alias (.*)\n`)

// unitBody has only names that are plain, and so needs no escapes. A change to its text is drift on every host.
func unitBody(name string, bridge host.Bridge) string {
	f, masquerade := familyOf(bridge.Network()), bridge.Masquerade
	address := fmt.Sprintf("ip address replace %s dev %s", host.Gateway(bridge.Network()), name)
	if f == ipv6 {
		address += " nodad"
	}
	commands := []string{
		fmt.Sprintf("ip link set dev %s mtu %d", name, bridge.MTU^1), fmt.Sprintf("ip link set dev %s mtu %d", name, bridge.MTU),
		fmt.Sprintf("-sh -c 'echo 0 >%s'", acceptRAFile(name)), address,
	}
	switch masquerade.Firewall {
	case host.NFTables:
		commands = append(commands, nftCommand(name, bridge))
	case host.IPTables:
		commands = append(commands, iptablesCommands(name, bridge)...)
	}
	if masquerade.Enabled && f == ipv6 {
		commands = append(commands, fmt.Sprintf(`sh -c 'grep -qx 1 %s || grep -lx 1 %s | grep -v /default/ | xargs -I{} sh -c "echo 2 >{}"'`, f.forwarding, acceptRAFile("*")))
	}
	if masquerade.Enabled {
		commands = append(commands, fmt.Sprintf("sh -c 'echo 1 >%s'", f.forwarding))
	}
	if bridge.Up {
		commands = append(commands, "ip link set dev "+name+" up")
	}
	return `# Written by plan, which undoes any edit.
[Unit]
Description=The bridge ` + name + `
After=network-pre.target systemd-sysctl.service nftables.service iptables.service ip6tables.service netfilter-persistent.service
Before=network.target network-online.target

[Install]
WantedBy=multi-user.target

[Service]
Type=oneshot
RemainAfterExit=yes
` + markLines(name, "") + "ExecStart=" + strings.Join(commands, "\nExecStart=") + "\n"
}

func nftCommand(name string, bridge host.Bridge) string {
	f := familyOf(bridge.Network()).nftName
	table, leaves := f+" "+nftTablePrefix+name, fmt.Sprintf("!= %q", name)
	if bridge.Masquerade.Uplink != "" {
		leaves = fmt.Sprintf("%q", bridge.Masquerade.Uplink)
	}
	rule := fmt.Sprintf("%s saddr %s oifname %s", f, bridge.CIDR, leaves)
	for _, except := range bridge.Masquerade.Except {
		rule += fmt.Sprintf(" %s daddr != %s", f, except)
	}
	// A saved rule set may have brought the table back already.
	return fmt.Sprintf("nft 'add table %[1]s; delete table %[1]s; add table %[1]s; add chain %[1]s %[2]s { type nat hook postrouting priority 100; }; add rule %[1]s %[2]s %[3]s masquerade'", table, nftChain, rule)
}

func iptablesCommands(name string, bridge host.Bridge) []string {
	program, chain := familyOf(bridge.Network()).nftName+"tables -w -t nat ", iptablesChainPrefix+name
	lines := iptablesLines(name, bridge.Network(), bridge.Masquerade)
	// Those with "-" may fail: they are for what a saved rule set has brought back.
	commands := []string{"-" + program + "-N " + chain, program + "-F " + chain, "-" + program + unlink(lines, chain)[0]}
	for _, line := range lines {
		commands = append(commands, program+line)
	}
	return commands
}

func checkPersistable(bridge host.Bridge) error {
	if _, err := os.Stat(bootedDir); err != nil {
		return errors.New("systemd does not run on this host, and plan knows no other service manager\nleave persist out, and apply the spec after each boot")
	}
	if findProgram("ip") == "" {
		return errors.New("ip is not installed, and makes the bridge at boot\ninstall iproute2")
	}
	if bridge.Masquerade.Firewall == host.NFTables && findProgram("nft") == "" {
		return errors.New("nft is not installed, and writes the rules at boot\ninstall nftables")
	}
	return nil
}

// readUnit returns nil if a bridge has none.
func readUnit(bridge string) (*unit, error) {
	u := &unit{bridge: bridge}
	text, err := os.ReadFile(filepath.Join(unitDir, u.name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the bridge's unit: %w", err)
	}
	if line := markedLines.FindSubmatch(text); line != nil {
		u.mark = markIn(string(line[1]))
	}
	_, err = os.Stat(filepath.Join(wantsDir, u.name()))
	u.body, u.enabled = markedLines.ReplaceAllLiteralString(string(text), markLines(bridge, "")), err == nil
	return u, nil
}

// write replaces the file whole, so that a loss of power leaves the old one or the new.
func (u *unit) write() error {
	path := filepath.Join(unitDir, u.name())
	text := strings.Replace(u.body, markLines(u.bridge, ""), markLines(u.bridge, u.mark), 1)
	err := os.MkdirAll(wantsDir, 0o755)
	if err == nil {
		err = writeSynced(path+".new", text)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err == nil && u.enabled {
		err = os.Symlink(path, filepath.Join(wantsDir, u.name()))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot write the bridge's unit: %w", err)
	}
	return nil
}

func writeSynced(path, text string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close())
}

// unitsOf returns a target's units, by their marks: a namesake in another namespace shares the folder.
func (n *network) unitsOf(target *bridgeTarget, link netlink.Link) (units []*unit, err error) {
	if target.namespace() != "" {
		return nil, nil
	}
	for _, name := range n.ruleOwners(target, link) {
		u, err := readUnit(name)
		if err != nil {
			return nil, err
		} else if u == nil {
			continue
		}
		isOfLink := link != nil && link.Attrs().Name == name && (u.mark == "" || u.mark == markIn(link.Attrs().Alias))
		if isOfLink || u.mark != "" && u.mark == target.Mark {
			units = append(units, u)
		}
	}
	return units, nil
}

// observePersistence counts a unit that is not as wanted for none, unless the change of another field is about to rewrite it.
func (n *network) observePersistence(target *bridgeTarget, link netlink.Link, fields schema.Props) error {
	units, err := n.unitsOf(target, link)
	if len(units) == 0 {
		return err
	}
	want, u := target.Current(), units[len(units)-1]
	fields["persist"] = true
	differs := len(schema.Diff(target.Resource().Fields(), fields)) > 0
	if want.Persist && want.Network().IsValid() && (!u.enabled || u.mark != markIn(link.Attrs().Alias) || !differs && u.body != unitBody(u.bridge, want)) {
		fields["persist"] = nil
	}
	return nil
}

// persist makes a bridge's unit as it is wanted.
func (n *network) persist(target *bridgeTarget, link netlink.Link) error {
	want, name := target.Current(), link.Attrs().Name
	if !want.Persist {
		return n.removeUnits(target, link)
	}
	return (&unit{name, unitBody(name, want), target.Mark, true}).write()
}

func (n *network) removeUnits(target *bridgeTarget, link netlink.Link) error {
	units, err := n.unitsOf(target, link)
	for _, u := range units {
		for _, dir := range []string{wantsDir, unitDir} {
			if err := os.Remove(filepath.Join(dir, u.name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("cannot remove the bridge's unit: %w", err)
			}
		}
	}
	return err
}

// checkNoHardware refuses a bridge, which may be nil, that the host's own configuration has given a card or the like. The unit would not.
func (n *network) checkNoHardware(bridge netlink.Link) error {
	for _, name := range schema.SortedKeys(n.byName) {
		link := n.byName[name]
		isOfHost := slices.Contains([]string{"device", "bond", "team", "vlan"}, link.Type())
		if bridge != nil && link.Attrs().MasterIndex == bridge.Attrs().Index && isOfHost {
			return fmt.Errorf("the bridge has the port %s, which its unit would not attach at boot\nleave persist out, and keep the bridge in the host's network configuration", name)
		}
	}
	return nil
}
