//go:build lab

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A networkLab is a host with two guests on a bridge, and a namespace beyond it that only NAT can reach.
type networkLab struct {
	*testing.T
	dir, socket string
	host        netns
	// openers start the probes, by name.
	openers map[string]func() (probe, error)
}

func newNetworkLab(t *testing.T, host netns, socket string) *networkLab {
	return &networkLab{T: t, dir: t.TempDir(), socket: socket, host: host, openers: map[string]func() (probe, error){}}
}

// emptyNetns returns a new network namespace, which lasts as long as the test.
func emptyNetns(t *testing.T) netns {
	t.Helper()
	var file *os.File
	err := onOwnThread(func() (err error) {
		if err = newNetwork(); err == nil {
			file, err = os.Open("/proc/thread-self/ns/net")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return netns(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()))
}

// run runs a program inside a namespace, and returns its output.
func (l *networkLab) run(in netns, input string, args ...string) string {
	l.Helper()
	var stdout, stderr strings.Builder
	if isBridgeLab := l.socket == ""; isBridgeLab && args[0] == "plan" { // its units must stay out of this machine's /etc
		const withOwnUnits = `mkdir -p units && mount --bind units /etc/systemd/system && mount -t tmpfs run /run && mkdir -p /run/systemd/system && exec "$@"`
		args = append([]string{"unshare", "--mount", "sh", "-c", withOwnUnits, "sh"}, args...)
	}
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = l.dir, strings.NewReader(input), &stdout, &stderr
	command.Env = append(os.Environ(), "LXD_DIR="+filepath.Dir(l.socket), "LXD_CONF="+filepath.Join(l.dir, "lxc"))
	if err := in.enter(command.Run); err != nil {
		l.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return stdout.String()
}

func (l *networkLab) ip(in netns, commands ...string) {
	l.Helper()
	l.run(in, strings.Join(commands, "\n"), "ip", "-batch", "-")
}

// neighbour returns a new namespace at the far end of a link of the host's.
func (l *networkLab) neighbour(link, address string) netns {
	far := emptyNetns(l.T)
	l.ip(l.host, fmt.Sprintf("link add %s up type veth peer eth0 netns %s", link, far))
	l.Cleanup(func() { l.ip(l.host, "link del "+link) })
	l.ip(far, "address add "+address+"/24 dev eth0", "link set eth0 up")
	return far
}

// echo starts a server inside a namespace, and returns where it listens.
func (l *networkLab) echo(in netns, address string) netip.AddrPort {
	var listener net.Listener
	err := in.enter(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn) // it ends when the probe does
			}()
		}
	}()
	return netip.MustParseAddrPort(listener.Addr().String())
}

// watch adds a ping and a TCP connection from one namespace to an address of another.
func (l *networkLab) watch(name string, from, to netns, address string) {
	server := l.echo(to, address+":0")
	l.openers["ping to "+name] = func() (probe, error) { return startPing(from, server.Addr()) }
	l.openers["TCP to "+name] = func() (probe, error) { return openStream(from, server) }
}

// watchGuests has the guests at .11 and .12 of a network that starts with prefix.
func (l *networkLab) watchGuests(one, two netns, prefix string) {
	beyond := l.neighbour("beyond", "192.0.2.2")
	l.ip(l.host, "address add 192.0.2.1/24 dev beyond")
	l.ip(one, "route add default via "+prefix+".1")
	l.watch("the host", one, l.host, prefix+".1")
	l.watch("the other guest", one, two, prefix+".12")
	l.watch("beyond", one, beyond, "192.0.2.2")
}

// apply compiles with a live look, runs the plan, and returns its worst impact.
func (l *networkLab) apply(resources schema.Props, flags ...string) schema.Impact {
	l.Helper()
	spec := ""
	if resources != nil {
		spec, flags = networkSpec(l.T, resources, l.socket), append(flags, "-")
	}
	text := l.run(l.host, spec, append([]string{"plan", "compile", "--live"}, flags...)...)
	plan, err := kinds.ReadPlan([]byte(text))
	if err != nil {
		l.Fatal(err)
	}
	l.run(l.host, text, "plan", "exec", "-")
	return worstImpact(plan.Actions)
}

// prove makes a change under all probes but the unreachable, and reports whether it lost anything.
func (l *networkLab) prove(what string, want schema.Impact, unreachable string, change func() schema.Impact) (lostAny bool) {
	running := probes{}
	defer running.close()
	for name, open := range l.openers {
		if unreachable != "" && strings.HasSuffix(name, unreachable) {
			continue
		}
		p, err := open()
		if err != nil {
			l.Fatalf("before %s: %s: %v", what, name, err)
		}
		running[name] = p
	}
	impact, patience := change(), 50*time.Millisecond
	if impact == schema.Safe {
		patience = 30 * time.Second
	}
	lost := running.lost(patience)
	if impact != want || impact == schema.Safe && len(lost) > 0 {
		l.Errorf("%s is labelled %q, should be %s, and lost %v", what, impact, want, lost)
	}
	l.Logf("%s: %s, lost %q", what, impact, schema.SortedKeys(lost))
	return len(lost) > 0
}

// tell abandons and adopts all that a story has, and then makes its edits.
func (l *networkLab) tell(story networkStory) {
	resources := maps.Clone(story.resources)
	for address, resource := range resources {
		resources[address] = schema.Overlay(resource.(schema.Props), schema.Props{"adopt": true, "retain": false})
	}
	l.prove("abandon", schema.Safe, "", func() schema.Impact { return l.apply(nil, "--op", "abandon") })
	l.prove("adopt", schema.Safe, "", func() schema.Impact { return l.apply(resources) })
	noticed := false
	for _, edit := range story.edits {
		resources = edit.apply(resources)
		lostAny := l.prove(edit.String(), edit.impact, edit.unreachable, func() schema.Impact { return l.apply(resources) })
		noticed = noticed || lostAny
	}
	if !noticed {
		l.Error("the probes noticed none of the disruptive changes")
	}
}

func TestLabBridgeLabels(t *testing.T) {
	l, story := newNetworkLab(t, emptyNetns(t), ""), bridgeStory()
	l.apply(story.resources)
	one, two, office := l.neighbour("one", "10.1.0.11"), l.neighbour("two", "10.1.0.12"), l.neighbour("office", "10.9.0.2")
	l.ip(l.host, "link set one master br0", "link set two master br0", "address add 10.9.0.1/24 dev office")
	l.watchGuests(one, two, "10.1.0")
	// The office answers whether or not it sees the guest's own address.
	l.ip(office, "route add default via 10.9.0.1")
	l.watch("the office", one, office, "10.9.0.2")
	l.tell(story)
}

// projectKeyExtensions are what a daemon needs for the keys that LXD 5.0 lacks. The lab's Incus has them.
var projectKeyExtensions = map[string]string{"features.storage.buckets": "storage_buckets", "features.networks.zones": "projects_networks_zones"}

func newLXDNetworkLab(t *testing.T) *networkLab {
	host, err := lxdLabNetns(lxdLabDir())
	if err != nil {
		t.Fatal(err)
	}
	return newNetworkLab(t, host, filepath.Join(lxdLabDir(), "a", "unix.socket"))
}

func (l *networkLab) lxc(args ...string) string {
	return l.run(l.host, "", append([]string{filepath.Join(lxdLabDir(), "bin", "lxc")}, args...)...)
}

// startGuests applies a story that has the instances one and two, watches those, and returns their namespaces.
func (l *networkLab) startGuests(story networkStory) (guests []netns) {
	l.Cleanup(func() { l.apply(nil, "--op", "destroy") })
	l.apply(story.resources)
	for _, name := range []string{"one", "two"} {
		var state api.InstanceState
		if err := json.Unmarshal([]byte(l.lxc("query", "/1.0/instances/"+name+"/state?project=labels-net")), &state); err != nil {
			l.Fatal(err)
		}
		guests = append(guests, netns(fmt.Sprintf("/proc/%d/ns/net", state.Pid)))
		l.lxc("exec", name, "--project", "labels-net", "--", "touch", "/planted") // the host's root cannot own a file there
		l.openers["a file in "+name] = func() (probe, error) { return plantFile(fmt.Sprintf("/proc/%d/root/planted", state.Pid)) }
	}
	l.watchGuests(guests[0], guests[1], "10.150.0")
	return guests
}

func TestLabLXDNetworkLabels(t *testing.T) {
	l, story := newLXDNetworkLab(t), lxdNetworkStory()
	l.lxc("query", "-X", "POST", "/1.0/network-acls", "--wait", "-d", `{"name": "labelacl"}`)
	t.Cleanup(func() { l.lxc("query", "-X", "DELETE", "--wait", "/1.0/network-acls/labelacl") })
	l.neighbour("labelport", "10.150.0.200")
	l.startGuests(story)
	server, err := lxdServer()
	if err != nil {
		t.Fatal(err)
	}
	story.edits = slices.DeleteFunc(story.edits, func(edit networkEdit) bool {
		key := edit.path[len(edit.path)-1]
		tooOld := projectKeyExtensions[key] != "" && !slices.Contains(server.APIExtensions, projectKeyExtensions[key])
		return tooOld || key == "bridge.mode" && server.Environment.Server == "incus" // it has no fan
	})
	l.tell(story)
}
