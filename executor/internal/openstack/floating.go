package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	spec "github.com/plan/plan/schema/openstack"
)

// The ids of the address that was allocated for a server, which also has its mark, and of the one that reuseIPs took.
const (
	allocatedFact = "allocatedIP"
	reusedFact    = "reusedIP"
)

var floatingFields = []string{"autoIP", "floatingIPs", "floatingIPPools"}

func isAllocatedFor(t *driver.Target, f *floatingIP) bool {
	mark := f.identity().mark
	return mark != "" && mark == t.Mark || mark == "" && f.ID == t.Facts[allocatedFact] && f.Port != ""
}

func allocatedFor(t *driver.Target, all *index[floatingIP]) []*floatingIP {
	found := all.marked(t.Mark)
	if f := all.withID(t.Facts[allocatedFact]); f != nil && !slices.Contains(found, f) && isAllocatedFor(t, f) {
		found = append(found, f)
	}
	return found
}

// suits reports whether an address is one that a version asks for.
func (r serverReading) suits(v spec.Server, f *floatingIP) bool {
	return v.WantsAutoIP() || slices.Contains(v.FloatingIPs, f.Address) ||
		slices.ContainsFunc(v.FloatingIPPools, func(pool string) bool { return r.networks.denotes(pool, "", f.Network) })
}

// surplus returns the addresses that the server must give up to follow a version.
// Only a list is exact; otherwise what someone else attached is left alone.
func (r serverReading) surplus(v spec.Server) []*floatingIP {
	listed := r.everListed(func(v spec.Server) []string { return v.FloatingIPs })
	return where(r.floating, func(f *floatingIP) bool {
		ours := isAllocatedFor(r.target, f) || f.ID == r.target.Facts[reusedFact] || slices.Contains(listed, f.Address)
		return !r.suits(v, f) && (v.FloatingIPs != nil || ours)
	})
}

// lacksAny reports whether a version asks for some address, and the server has none that will do.
func (r serverReading) lacksAny(v spec.Server) bool {
	if v.WantsAutoIP() && slices.ContainsFunc(r.ports, r.isExternal) {
		return false
	}
	return (v.WantsAutoIP() || len(v.FloatingIPPools) > 0) && !slices.ContainsFunc(r.floating, func(f *floatingIP) bool { return r.suits(v, f) })
}

// lacks returns the addresses that a version lists and the server does not hold.
func (r serverReading) lacks(v spec.Server) []string {
	return where(v.FloatingIPs, func(address string) bool {
		return !slices.ContainsFunc(r.floating, func(f *floatingIP) bool { return f.Address == address })
	})
}

func (r serverReading) seeFloating(seen *spec.Server) []string {
	v, found := firstThat(r.all, func(v spec.Server) bool { return len(r.surplus(v)) == 0 && len(r.lacks(v)) == 0 && !r.lacksAny(v) })
	current := r.current()
	switch {
	case found:
		seen.AutoIP, seen.FloatingIPs, seen.FloatingIPPools = v.AutoIP, v.FloatingIPs, v.FloatingIPPools
	case current.AutoIP != nil:
		seen.AutoIP = new(!*current.AutoIP)
	case len(r.all) == 0 && len(r.floating) == 0:
		seen.AutoIP = new(false)
	case current.FloatingIPPools != nil:
		for _, f := range r.floating {
			seen.FloatingIPPools = append(seen.FloatingIPPools, r.networks.spell(f.Network))
		}
	default:
		for _, f := range r.floating {
			seen.FloatingIPs = append(seen.FloatingIPs, f.Address)
		}
	}
	return floatingFields
}

// pools returns the external networks to take an address from, in order.
func (r *resolver) pools() []*network {
	var pools []*network
	for _, name := range r.want.FloatingIPPools {
		if !r.pending("", name) {
			if n, err := r.resolveExternal(r.ctx, name); r.ok("floatingIPPools", err) {
				pools = append(pools, n)
			}
		}
	}
	if r.want.WantsAutoIP() {
		if x, err := r.networks.cached(r.ctx); r.ok("autoIP", err) {
			if pools = where(x.all, func(n *network) bool { return n.External }); len(pools) == 0 {
				r.ok("autoIP", errors.New("the cloud has no external network\nset autoIP: false"))
			}
			slices.SortFunc(pools, byAge[network])
		}
	}
	return pools
}

func withAddress(all *index[floatingIP], address string) (*floatingIP, error) {
	f, found := firstThat(all.all, func(f *floatingIP) bool { return f.Address == address })
	if !found {
		return nil, &missingError{"floating address", address, "allocate it to the project first, or use floatingIPPools"}
	}
	return f, nil
}

func takenError(f *floatingIP) error {
	return fmt.Errorf("the floating address %s is on the port %s, and is never taken from there\ndetach it first", f.Address, f.Port)
}

// checkFloating makes the look-ups for a step's addresses in Prepare.
func (r *resolver) checkFloating() {
	r.pools()
	for _, address := range where(r.want.FloatingIPs, func(address string) bool { return schema.Known(address) }) {
		r.spokenFor.Store(address, true)
		f, err := r.floatingIPs.lookUp(r.ctx, func(all *index[floatingIP]) (*floatingIP, error) { return withAddress(all, address) })
		if !r.ok("floatingIPs", err) || f.Port == "" {
			continue
		}
		if ports, err := r.ports.cached(r.ctx); r.ok("floatingIPs", err) {
			p := ports.withID(f.Port)
			given := p != nil && slices.ContainsFunc(r.want.NICs, func(nic spec.NIC) bool { return nic.Port == p.ID || nic.Port != "" && nic.Port == p.Name })
			if !given && (p == nil || p.Device == "" || r.heldByOther(p.Device)) {
				r.ok("floatingIPs", takenError(f))
			}
		}
	}
}

// association is the body that attaches an address, or with a nil port detaches it.
type association struct {
	Port    *string `json:"port_id"`
	FixedIP string  `json:"fixed_ip_address,omitzero"`
}

// A floater changes the floating addresses of one server.
type floater struct {
	serverReading
	*resolver
	// pool holds all the project's addresses.
	pool *index[floatingIP]
	api  collection[floatingIP]
	held []*floatingIP
}

func (d serverDriver) setFloating(ctx context.Context, step *driver.Step) (*serverView, error) {
	v, err := d.settled(ctx, step)
	if err != nil {
		return nil, err
	}
	all, err := d.floatingIPs.fresh(ctx)
	if err != nil {
		return nil, err
	}
	defer d.floatingIPs.outdate()
	r, err := d.read(ctx, &step.Target, newServerView(v.server, v.ports, byPort(all)))
	if err != nil {
		return nil, err
	}
	f := &floater{r, d.resolver(ctx, step, nil), all, d.floatingIPs.collection, slices.Clone(r.floating)}
	if err := f.converge(); err != nil {
		return nil, err
	}
	return newServerView(v.server, v.ports, groupBy(f.held, func(ip *floatingIP) string { return ip.Port })), nil
}

func (f *floater) converge() error {
	for _, ip := range f.surplus(f.want) {
		if err := f.giveUp(ip); err != nil {
			return fmt.Errorf("cannot detach the floating address %s: %w", ip.Address, err)
		}
	}
	for _, address := range f.lacks(f.want) {
		ip, err := withAddress(f.pool, address)
		if err == nil && ip.Port != "" {
			err = takenError(ip)
		} else if err == nil {
			if err = f.attach(ip); refusedWith(err, http.StatusPreconditionFailed) {
				err = driver.Transient(err)
			}
		}
		if err != nil {
			return err
		}
	}
	if f.lacksAny(f.want) {
		if err := f.takeAny(); err != nil {
			return err
		}
	}
	// What was allocated earlier and has no port is of no more use.
	for _, ip := range allocatedFor(f.target, f.pool) {
		if ip.Port == "" && !slices.ContainsFunc(f.held, func(held *floatingIP) bool { return held.ID == ip.ID }) {
			if err := f.api.delete(f.ctx, ip.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *floater) giveUp(ip *floatingIP) error {
	f.held = where(f.held, func(held *floatingIP) bool { return held != ip })
	if isAllocatedFor(f.target, ip) {
		return f.api.delete(f.ctx, ip.ID)
	}
	_, err := f.revise(ip, association{})
	if refusedWith(err, http.StatusPreconditionFailed) {
		err = driver.Transient(err)
	}
	return err
}

// revise changes an address only if no one else has since it was read.
func (f *floater) revise(ip *floatingIP, to association) (*floatingIP, error) {
	return f.api.exchange(f.ctx, request{
		method: http.MethodPut, path: f.api.at(ip.ID), body: wrap(f.api.one, to),
		header: map[string]string{"If-Match": fmt.Sprintf("revision_number=%d", ip.Revision)},
	})
}

// onFirstFit tries the server's fixed addresses, in the order of its NICs, until a pool's address can be put on one.
func (f *floater) onFirstFit(pool string, try func(association) (*floatingIP, error)) error {
	err := errors.New("the server has no fixed IPv4 address that is free for one from that network")
	for _, p := range f.orderedPorts() {
		taken := len(where(f.held, func(ip *floatingIP) bool { return ip.Port == p.ID && ip.Network == pool }))
		fixed := where(p.FixedIPs, fixedIP.isIPv4)
		if taken >= len(fixed) {
			continue
		}
		for _, ip := range fixed {
			var attached *floatingIP
			attached, err = try(association{&p.ID, ip.Address})
			switch {
			case err == nil:
				f.held = append(f.held, attached)
				return nil
			case refusedAs(err, "FloatingIPPortAlreadyAssociated") && taken == 0:
				return driver.Transient(err) // by a request of ours that got no answer
			case !refusedAs(err, "ExternalGatewayForFloatingIPNotFound", "FloatingIPPortAlreadyAssociated"):
				return err
			}
		}
	}
	return err
}

func (f *floater) attach(ip *floatingIP) error {
	if err := f.onFirstFit(ip.Network, func(to association) (*floatingIP, error) { return f.revise(ip, to) }); err != nil {
		return fmt.Errorf("cannot attach the floating address %s: %w", ip.Address, err)
	}
	return nil
}

// takeAny gets an address from the first pool that can give one.
func (f *floater) takeAny() error {
	pools := f.pools()
	if err := f.err(); err != nil {
		return err
	}
	var causes []string
	for _, pool := range pools {
		err := f.takeFrom(pool.ID)
		if err == nil || isTransient(err) || f.ctx.Err() != nil {
			return err
		}
		causes = append(causes, fmt.Sprintf("no floating address from %s: %v", pool.Name, err))
	}
	return fmt.Errorf("%s\nan address needs a router from the server's network, and quota; with autoIP: false there is none", strings.Join(causes, "; "))
}

func (f *floater) takeFrom(pool string) error {
	free := where(f.pool.all, func(ip *floatingIP) bool { return ip.Network == pool && ip.Port == "" })
	for _, ip := range free {
		if isAllocatedFor(f.target, ip) || ip.ID == f.target.Facts[reusedFact] {
			if err := f.attach(ip); !refusedWith(err, http.StatusPreconditionFailed) {
				return err
			}
		}
	}
	for _, ip := range free {
		if !f.want.ReuseIPs || ip.identity().mark != "" {
			continue
		}
		if _, spokenFor := f.spokenFor.LoadOrStore(ip.Address, true); spokenFor {
			continue
		}
		if err := f.step.Note(map[string]string{reusedFact: ip.ID}); err != nil {
			return err
		}
		if err := f.attach(ip); !refusedWith(err, http.StatusPreconditionFailed) {
			return err
		}
	}
	return f.allocate(pool)
}

// allocate makes, marks and attaches an address in one request, so that a failure leaves none behind.
// Neutron refuses a second for one fixed address, so the request can be repeated.
func (f *floater) allocate(pool string) error {
	type allocation struct {
		association
		Network     string `json:"floating_network_id"`
		Description string `json:"description"`
	}
	err := f.onFirstFit(pool, func(to association) (*floatingIP, error) {
		return f.api.create(f.ctx, allocation{to, pool, describe("", f.step.Mark)})
	})
	if err != nil {
		return err
	}
	return f.step.Note(map[string]string{allocatedFact: f.held[len(f.held)-1].ID})
}
