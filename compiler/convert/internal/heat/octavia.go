package heat

import (
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/openstack"
)

// balancing returns the two types of a name: Octavia's, and that of Neutron's service before it.
func balancing(name string) []string {
	return []string{"OS::Octavia::" + name, "OS::Neutron::LBaaS::" + name}
}

func octaviaTypes() map[string]resourceType {
	types := map[string]resourceType{}
	for name, one := range map[string]resourceType{
		"LoadBalancer": {openstack.LoadBalancerKind, convertBalancer, balancerAttribute},
		"Listener":     {"", convertListener, nil}, "Pool": {"", convertPool, nil},
		"PoolMember": {"", convertMember, nil}, "HealthMonitor": {"", convertMonitor, nil},
	} {
		for _, typeName := range balancing(name) {
			types[typeName] = one
		}
	}
	return types
}

func convertBalancer(r *resource) {
	r.copy("name", r.optional, "name")
	r.copy("description", r.optional, "description")
	r.subnet = r.take("vip_subnet")
	r.fields.Add("network", r.networkOf(r.subnet, r.given.Get("vip_address") != nil))
	r.copy("fixedIP", r.optional, "vip_address")
	r.copy("provider", r.optional, "provider")
	r.copy("flavor", r.optional, "flavor")
	r.usual("admin_state_up", draft.Bool(true))
}

func balancerAttribute(r *resource, path attributePath) draft.Expr {
	switch {
	case path.is("vip_address"):
		return r.out("address")
	case path.is("vip_port_id"):
		return r.out("portID")
	case path.is("vip_subnet_id"):
		return r.subnet
	}
	return nil
}

func convertListener(r *resource) {
	balancer := r.partOf(r.take("loadbalancer"), "load balancer", balancing("LoadBalancer")...)
	if balancer == nil {
		return
	}
	r.describe()
	r.need("port", draft.AsNumber, "protocol_port")
	r.need("protocol", text, "protocol")
	r.need("allowedCIDRs", texts, "allowed_cidrs")
	r.need("certificate", text, "default_tls_container_ref")
	r.usual("admin_state_up", draft.Bool(true))
	r.usual("connection_limit", draft.Int(-1))
	if pool := resourceOf(r.given.Get("default_pool"), balancing("Pool")...); pool != nil {
		r.take("default_pool")
		pool.owner = r
	}
	extend(balancer.fields, "listeners", r.entry(r.finish()))
}

// convertPool fills in the listener at the end, since that may be the one that names the pool.
func convertPool(r *resource) {
	r.describe()
	r.parts = &parts{}
	r.take("loadbalancer")
	if r.given.Get("listener") != nil && r.partOf(r.take("listener"), "listener", balancing("Listener")...) == nil {
		return
	}
	r.copy("algorithm", text, "lb_algorithm")
	r.within("session_persistence", func(persistence *properties) {
		persistence.copy("persistence", text, "type")
		persistence.copy("cookieName", text, "cookie_name")
	})
	r.usual("admin_state_up", draft.Bool(true))
	r.finishing = append(r.finishing, func() {
		listener := r.owner
		if listener == nil || listener.fields.Find("members") != nil {
			r.fail(draft.Gapf(r.at, "in plan each listener has one pool, and this is none's"))
			return
		}
		if protocol := listener.fields.Get("protocol"); constant(protocol) == "TERMINATED_HTTPS" {
			r.usual("protocol", draft.Text("HTTP"))
		} else {
			r.usual("protocol", protocol)
		}
		for _, subnet := range r.parts.subnets {
			if !isSameSubnet(subnet.Value, listener.whole().subnet) {
				listener.fields.LeaveOut(subnet.Name, draft.Gapf(subnet.At, "plan reaches every member from the load balancer's own subnet"))
			}
		}
		listener.fields.Add("members", &r.parts.list)
		listener.fields.Entries = append(listener.fields.Entries, r.fields.Entries...)
	})
}

func isSameSubnet(a, b draft.Expr) bool {
	own := resourceOf(a, subnetType)
	return own != nil && own == resourceOf(b, subnetType) || draft.Same(a, b)
}

func convertMember(r *resource) {
	pool := r.join(r.take("pool"), "load balancer", balancing("Pool")...)
	if pool == nil {
		return
	}
	r.need("address", text, "address")
	r.need("port", draft.AsNumber, "protocol_port")
	r.copy("weight", draft.AsNumber, "weight")
	r.copy("monitorPort", draft.AsNumber, "monitor_port")
	r.usual("admin_state_up", draft.Bool(true))
	if subnet := r.find("subnet"); subnet != nil {
		pool.subnets = append(pool.subnets, &draft.Entry{Name: r.name + ": subnet", At: subnet.At, Value: subnet.Value})
	}
	pool.list.Entries = append(pool.list.Entries, r.entry(r.finish()))
}

func convertMonitor(r *resource) {
	pool := r.partOf(r.take("pool"), "load balancer", balancing("Pool")...)
	if pool == nil {
		return
	}
	r.need("type", text, "type")
	r.copy("delay", draft.AsNumber, "delay")
	r.copy("timeout", draft.AsNumber, "timeout")
	r.copy("maxRetries", draft.AsNumber, "max_retries")
	r.copy("maxRetriesDown", draft.AsNumber, "max_retries_down")
	r.copy("path", text, "url_path")
	r.copy("expectedCodes", text, "expected_codes")
	r.usual("http_method", draft.Text("GET"))
	r.usual("admin_state_up", draft.Bool(true))
	pool.fields.Append(r.entry(r.finish())).Key = "monitor"
}
