package ansible

import (
	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
	"github.com/plan/plan/schema/openstack"
)

func loadBalancerModules() []*module {
	results := returning("load_balancer loadbalancer", map[string]string{"vip_address": "address", "vip_port_id": "portID"})
	return []*module{
		openStack("loadbalancer", openstack.LoadBalancerKind, convertLoadBalancer, results),
		openStack("lb_listener", "", convertListener, returning("listener", nil), "os_listener"),
		openStack("lb_pool", "", convertListenerPool, returning("pool", nil), "os_pool"),
		openStack("lb_member", "", convertMember, nil, "os_member"),
		openStack("lb_health_monitor", "", convertMonitor, nil),
	}
}

func convertLoadBalancer(c *call) {
	c.openStackResource()
	c.Refuse("vip_port")
	c.Copy("description", declare.Text, "description")
	if subnet := c.Take("vip_subnet"); subnet != nil && c.Take("vip_network") == nil {
		c.Set("network", c.networkOf(subnet))
	}
	need(c.Arguments, arg("network", declare.Text, "vip_network"), arg("fixedIP", declare.Text, "vip_address"), arg("flavor", declare.Text, "flavor"))
	c.Usual(draft.Bool(false), "assign_floating_ip", "auto_public_ip", "delete_floating_ip", "delete_public_ip")
}

func convertListener(c *call) {
	if !c.belongTo("loadbalancer", "load_balancer", "loadbalancer") {
		return
	}
	c.Set("port", jinja.AsNumber(c.Or(draft.Int(80), "protocol_port")))
	c.Set("protocol", c.Or(draft.Text("HTTP"), "protocol"))
	c.Need("certificate", declare.Text, "default_tls_container_ref")
	c.Usual(draft.Bool(true), "is_admin_state_up")
	c.Refuse("is_admin_state_up")
	c.addTo("listeners", c.Fields)
}

// convertListenerPool adds to the listener, which in plan is one with its pool.
func convertListenerPool(c *call) {
	if !c.belongTo("lb_listener", "listener") {
		return
	}
	listener := c.made.owner.fields
	protocol, listening := c.Or(draft.Text("HTTP"), "protocol"), listener.Get("protocol")
	if draft.Same(listening, draft.Text("TERMINATED_HTTPS")) {
		listening = draft.Text("HTTP")
	}
	if !draft.Same(protocol, listening) {
		c.Fields.LeaveOut("protocol", draft.Gapf(c.At, "a pool has the protocol of its listener"))
	}
	c.Set("algorithm", c.Or(draft.Text("ROUND_ROBIN"), "lb_algorithm"))
	if c.setOn(listener) {
		c.made.fields = listener
	}
}

func convertMember(c *call) {
	if !c.belongTo("lb_pool", "pool") {
		return
	}
	need(c.Arguments, arg("address", declare.Text, "address"), arg("port", draft.AsNumber, "protocol_port"),
		arg("weight", draft.AsNumber, "weight"), arg("monitorPort", draft.AsNumber, "monitor_port"))
	if subnet := c.Take("subnet_id"); subnet != nil && !draft.Same(c.networkOf(subnet), c.made.resource.Fields.Get("network")) {
		c.Fields.LeaveOut("subnet_id", draft.Gapf(c.At, "a member is reached from the network of the load balancer"))
	}
	c.addTo("members", c.Fields)
}

func convertMonitor(c *call) {
	if !c.belongTo("lb_pool", "pool") {
		return
	}
	c.Usual(draft.Text("GET"), "http_method")
	c.Usual(draft.Bool(true), "is_admin_state_up", "admin_state_up")
	monitor := &draft.Struct{}
	c.Into(monitor).Set("type", c.Or(draft.Text("HTTP"), "type"))
	need(c.Into(monitor), arg("path", declare.Text, "url_path"), arg("expectedCodes", declare.Text, "expected_codes"),
		arg("delay", draft.AsNumber, "delay"), arg("timeout", draft.AsNumber, "health_monitor_timeout", "resp_timeout"),
		arg("maxRetries", draft.AsNumber, "max_retries"), arg("maxRetriesDown", draft.AsNumber, "max_retries_down"))
	c.Set("monitor", monitor)
	c.setOn(c.made.owner.fields)
}
