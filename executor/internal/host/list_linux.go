package host

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// List covers our own namespace and every named one.
func (s *session) List(ctx context.Context) ([]driver.Listed, error) {
	entries, err := os.ReadDir(namespaceDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	namespaces := []string{""}
	for _, entry := range entries {
		namespaces = append(namespaces, entry.Name())
	}
	var listed []driver.Listed
	seen := map[string]bool{} // a namespace can have several names
	for _, netns := range namespaces {
		err := inNamespace(netns, func() error {
			return s.visit(ctx, func(n *network) error {
				for _, name := range schema.SortedKeys(n.byName) {
					link := n.byName[name]
					if link.Type() != "bridge" || seen[n.id(link)] {
						continue
					}
					found, err := n.survey(link, netns)
					if err != nil {
						return err
					}
					seen[found.ID] = true
					listed = append(listed, found)
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, errNoNamespace) {
			return nil, err
		}
	}
	return listed, nil
}

// survey describes a bridge that no spec names, by the first network of which it is the gateway.
func (n *network) survey(link netlink.Link, netns string) (driver.Listed, error) {
	for _, address := range n.addresses[link.Attrs().Index] {
		if network := address.Masked(); host.Gateway(network) == address && address.Addr().IsGlobalUnicast() {
			masquerade, err := n.masquerade(link, []netip.Prefix{network})
			return driver.Listed{Kind: host.BridgeKind, Sighting: n.describe(link, netns, network, masquerade)}, err
		}
	}
	return driver.Listed{
		Kind: host.BridgeKind, Sighting: n.describe(link, netns, netip.Prefix{}, host.Masquerade{}),
		Obstacle: "it does not hold the first address of a network, as every host.bridge does",
	}, nil
}
