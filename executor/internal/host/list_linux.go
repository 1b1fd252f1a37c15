package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"regexp"
	"sync"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// list covers our own namespace and every named one.
func (m *machine) list(ctx context.Context) ([]result, error) {
	entries, err := os.ReadDir(namespaceDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	namespaces := []string{""}
	for _, entry := range entries {
		namespaces = append(namespaces, entry.Name())
	}
	var listed []result
	seen := map[string]bool{} // a namespace can have several names
	for _, netns := range namespaces {
		err := m.visit(ctx, netns, func(n *network) error {
			for _, name := range schema.SortedKeys(n.byName) {
				link := n.byName[name]
				if link.Type() != "bridge" || seen[n.id(link)] {
					continue
				}
				found, err := n.survey(link, netns)
				if err != nil {
					return err
				}
				if program := programOf(name); program != "" {
					found.Obstacle = program + " made it: to manage it, declare it by hand with adopt: true and retain: true"
				}
				listed, seen[n.id(link)] = append(listed, found), true
			}
			return nil
		})
		if err != nil && !errors.Is(err, errNoNamespace) {
			return nil, err
		}
	}
	return listed, nil
}

// wellKnownBridges holds the names that other programs give their bridges.
var wellKnownBridges = []struct{ program, names string }{
	{"Docker", `docker\d+|docker_gwbridge|br-[0-9a-f]{12}`},
	{"LXD", `lxdbr\d+|lxdfan\d+|lxdovn\d+`},
	{"Incus", `incusbr\d+|incusovn\d+`},
	{"LXC", `lxcbr\d+`},
	{"libvirt", `virbr\d+`},
	{"Podman", `(cni-)?podman\d+`},
	{"containerd", `nerdctl\d+`},
	{"Kubernetes", `cni\d+|cbr\d+|kube-bridge|weave`},
	{"Nomad", `nomad`},
	{"Multipass", `mp(qemu|virt)?br\d+`},
	{"Proxmox", `vmbr\d+(v\d+)?|fwbr\d+i\d+`},
	{"OpenStack", `(brq|qbr)[0-9a-f]{8}-[0-9a-f]{2}`},
	{"Xen", `xenbr\d+`},
	{"Waydroid", `waydroid\d+`},
}

func programOf(name string) string {
	for i, names := range wellKnownNames() {
		if names.MatchString(name) {
			return wellKnownBridges[i].program
		}
	}
	return ""
}

var wellKnownNames = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, known := range wellKnownBridges {
		compiled = append(compiled, regexp.MustCompile("^("+known.names+")$"))
	}
	return compiled
})

// survey describes a bridge that no spec names, by the first network of which it is the gateway.
func (n *network) survey(link netlink.Link, netns string) (result, error) {
	for _, address := range n.addresses[link.Attrs().Index] {
		if network := address.Masked(); host.Gateway(network) == address && address.Addr().IsGlobalUnicast() {
			masquerade, err := n.masquerade(link, []netip.Prefix{network})
			observed := n.describe(link, netns, network, masquerade).Observation
			u, unread := readUnit(link.Attrs().Name)
			if u != nil && netns == "" && u.mark == observed.Mark {
				observed.Fields["persist"] = true
			}
			return result{Observed: observed}, cmp.Or(err, unread)
		}
	}
	return result{
		Observed: n.describe(link, netns, netip.Prefix{}, host.Masquerade{}).Observation,
		Obstacle: "it does not hold the first address of a network, as every host.bridge does",
	}, nil
}
