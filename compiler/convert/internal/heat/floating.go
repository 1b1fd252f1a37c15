package heat

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/openstack"
)

var floatingIPTypes = []string{"OS::Neutron::FloatingIP", "OS::Nova::FloatingIP"}

func convertFloatingIP(r *resource) {
	pool := r.take("floating_network", "floating_network_id", "pool")
	if pool == nil {
		pool = r.ask("pool", draft.TextType, "the external network that "+r.name+" is taken from")
	}
	r.fields.Add("pool", text(pool))
	if port := r.find("port_id"); port != nil {
		r.attach(&draft.Entry{Name: port.Name, At: port.At}, port.Value)
	}
}

// attach puts a floating address on a port. entry has the place to report.
func (r *resource) attach(entry *draft.Entry, port draft.Expr) {
	handle, _ := port.(draft.Handle)
	if made, isNovas := handle.Of.(serverPort); isNovas {
		entry.Clauses = slices.Concat(r.clauses, entry.Clauses)
		extend(made.server.fields, "floatingIPs", entry.With(r.out("address")))
		return
	}
	entry.Key, entry.Value = "port", r.optional(port)
	r.fields.Append(entry)
}

func floatingIPAttribute(r *resource, path attributePath) draft.Expr {
	switch {
	case path.is("floating_ip_address", "ip"):
		return r.out("address")
	case path.is("port_id"):
		return r.fields.Get("port")
	}
	return nil
}

// addressOf returns the floating address whose id a value is. One that the template does not make is looked up.
func (r *resource) addressOf(id draft.Expr) draft.Expr {
	return draft.Map(id, func(id draft.Expr) draft.Expr {
		handle, _ := id.(draft.Handle)
		if own, isResource := handle.Of.(*resource); isResource && slices.Contains(floatingIPTypes, own.typeName) {
			return own.out("address")
		}
		fields, key := r.companion("address", openstack.FloatingIPKind)
		fields.Add("lookup", draft.Bool(true))
		fields.Add("name", text(id))
		return draft.Out(key, "address")
	})
}

func convertAssociation(r *resource) {
	address, port := r.take("floatingip_id", "floating_ip"), r.take("port_id")
	if floating := resourceOf(address, floatingIPTypes...); floating != nil && port != nil {
		r.owner = floating
		floating.attach(r.entry(nil), port)
		return
	}
	if server := r.partOf(draft.First(r.take("server_id"), r.serverAt(port)), "server", serverType); server != nil {
		extend(server.fields, "floatingIPs", r.entry(r.addressOf(address)))
	}
}

// serverAt returns the id of the server whose first NIC is a port, or nil. That is where plan puts an address that a server lists.
func (r *resource) serverAt(port draft.Expr) draft.Expr {
	handle, _ := port.(draft.Handle)
	if made, isNovas := handle.Of.(serverPort); isNovas {
		return made.server.handle(r.at)
	}
	for _, server := range r.resources {
		if server.typeName != serverType {
			continue
		}
		server.convert()
		if server.done && server.failure == nil && draft.Same(server.firstPort(), port) {
			return server.handle(r.at)
		}
	}
	return nil
}
