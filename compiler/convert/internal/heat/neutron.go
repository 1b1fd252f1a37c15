package heat

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/openstack"
)

const (
	networkType       = "OS::Neutron::Net"
	subnetType        = "OS::Neutron::Subnet"
	routerType        = "OS::Neutron::Router"
	portType          = "OS::Neutron::Port"
	securityGroupType = "OS::Neutron::SecurityGroup"
)

func neutronTypes() map[string]resourceType {
	return map[string]resourceType{
		networkType:                          {openstack.NetworkKind, convertNetwork, nil},
		subnetType:                           {"", convertSubnet, subnetAttribute},
		routerType:                           {openstack.RouterKind, convertRouter, nil},
		"OS::Neutron::RouterInterface":       {"", convertInterface, nil},
		"OS::Neutron::RouterGateway":         {"", convertGateway, nil},
		"OS::Neutron::ExtraRoute":            {"", convertRoute, nil},
		"OS::Neutron::ExtraRouteSet":         {"", convertRoutes, nil},
		portType:                             {openstack.PortKind, convertPort, portAttribute},
		"OS::Neutron::FloatingIP":            {openstack.FloatingIPKind, convertFloatingIP, floatingIPAttribute},
		"OS::Neutron::FloatingIPAssociation": {"", convertAssociation, nil},
		securityGroupType:                    {openstack.SecurityGroupKind, convertSecurityGroup, nil},
		"OS::Neutron::SecurityGroupRule":     {"", convertRule, nil},
	}
}

func convertNetwork(r *resource) {
	r.copy("name", r.optional, "name")
	r.copy("portSecurity", draft.AsBool, "port_security_enabled")
	r.usual("admin_state_up", draft.Bool(true))
	r.usual("shared", draft.Bool(false))
	r.within("value_specs", func(specs *properties) {
		specs.copy("mtu", draft.AsNumber, "mtu")
		specs.copy("portSecurity", draft.AsBool, "port_security_enabled")
		specs.copy("description", text, "description")
	})
}

func convertSubnet(r *resource) {
	network := r.partOf(r.take("network", "network_id"), "network", networkType)
	if network == nil {
		return
	}
	if r.given.Get("cidr") == nil {
		r.fail(draft.Gapf(r.at, "a subnet needs a cidr in plan, and cannot take one from a pool"))
		return
	}
	r.need("cidr", masked, "cidr")
	r.copy("name", r.optional, "name")
	if gateway := r.given.Find("gateway_ip"); gateway != nil {
		r.read[gateway.Key] = true
		r.fields.Append(&draft.Entry{Key: "gateway", Name: gateway.Name, At: gateway.At, Value: orElse(r.optional(gateway.Value), draft.Text("none"))})
	}
	r.copy("dhcp", draft.AsBool, "enable_dhcp")
	r.copy("dns", texts, "dns_nameservers")
	r.copy("pools", unlessEmptyList, "allocation_pools")
	r.copy("hostRoutes", r.structs(readRoute), "host_routes")
	if r.fixed("ip_version") == "6" { // Neutron's default is no mode
		r.fields.Add("ipv6AddressMode", draft.First(r.take("ipv6_address_mode"), draft.Text("none")))
		r.fields.Add("ipv6RAMode", draft.First(r.take("ipv6_ra_mode"), draft.Text("none")))
	}
	if network.fields.Find("subnets") == nil {
		r.id = network.out("subnetID")
	}
	if draft.GapIn(r.finish()) == nil {
		extend(network.fields, "subnets", r.entry(r.fields))
	}
}

// orElse puts a value in the place of null.
func orElse(value, otherwise draft.Expr) draft.Expr {
	if choice, isChoice := value.(draft.Choice); isChoice {
		return draft.If(choice.Condition, orElse(choice.Then, otherwise), orElse(choice.Else, otherwise))
	}
	return draft.First(value, otherwise)
}

func readRoute(route *properties) {
	route.need("destination", masked, "destination")
	route.need("nextHop", text, "nexthop")
}

func subnetAttribute(r *resource, path attributePath) draft.Expr {
	field := map[string]string{
		"cidr": "cidr", "name": "name", "gateway_ip": "gateway", "dns_nameservers": "dns", "allocation_pools": "pools", "enable_dhcp": "dhcp",
	}[constant(path[0])]
	if path.is("network_id") {
		return r.owner.handle(r.at)
	}
	if network, err := netip.ParsePrefix(constant(r.fields.Get("cidr"))); err == nil && field == "gateway" && r.fields.Find(field) == nil && network.Addr().Is4() {
		return draft.Text(network.Masked().Addr().Next().String())
	}
	if field == "" {
		return nil
	}
	return follow(r.fields.Get(field), path[1:])
}

func convertRouter(r *resource) {
	r.copy("name", r.optional, "name")
	r.usual("admin_state_up", draft.Bool(true))
	r.within("external_gateway_info", func(gateway *properties) {
		gateway.copy("externalNetwork", text, "network")
		gateway.usual("enable_snat", draft.Bool(true))
	})
}

func convertGateway(r *resource) {
	if router := r.partOf(r.take("router_id"), "router", routerType); router != nil {
		router.fields.Append(r.entry(text(r.take("network", "network_id")))).Key = "externalNetwork"
	}
}

func convertRoute(r *resource) {
	if router := r.partOf(r.take("router_id"), "router", routerType); router != nil {
		readRoute(&r.properties)
		extend(router.fields, "routes", r.entry(r.fields))
	}
}

func convertRoutes(r *resource) {
	if router := r.partOf(r.take("router"), "router", routerType); router != nil {
		for _, route := range entriesOf(r.structs(readRoute)(r.take("routes"))) {
			entry := r.entry(route.Value)
			entry.Clauses = slices.Concat(entry.Clauses, route.Clauses)
			extend(router.fields, "routes", entry)
		}
	}
}

// convertInterface joins a whole network, since a router of plan does.
func convertInterface(r *resource) {
	if port := r.find("port", "port_id"); port != nil {
		r.fail(draft.Gapf(port.At, "a router of plan takes the gateway's address, and no port of the spec"))
		return
	}
	routerID := r.take("router", "router_id")
	subnet := r.partOf(r.take("subnet", "subnet_id"), "subnet", subnetType)
	if subnet == nil {
		return
	}
	network, router := subnet.owner, resourceOf(routerID, routerType)
	hasRouter := func(j joint) bool { return draft.Same(j.router, routerID) }
	isFirst := !slices.ContainsFunc(network.joints, hasRouter)
	isCovered := slices.ContainsFunc(network.joints, func(j joint) bool { return hasRouter(j) && !j.isConditional })
	network.joints = append(network.joints, joint{routerID, subnet, len(r.clauses) > 0})
	if router != nil {
		r.owner = router
	}
	if isCovered {
		return
	}
	entry := r.entry(network.id)
	switch {
	case router != nil:
		extend(router.fields, "networks", entry)
	case network.fields.Find("router") != nil && isFirst:
		r.fail(draft.Gapf(r.at, "a network of plan joins only one router that the spec does not make"))
	default:
		named := &draft.Struct{}
		named.Add("name", text(routerID))
		entry.Key, entry.Value = "router", named
		network.fields.Append(entry)
	}
	r.finishing = append(r.finishing, func() {
		for _, other := range r.resources {
			isJoined := slices.ContainsFunc(network.joints, func(j joint) bool { return j.subnet == other && hasRouter(j) })
			if other.typeName == subnetType && other.owner == network && other.failure == nil && !isJoined && constant(other.fields.Get("gateway")) != "none" {
				entry.Value = draft.Flawed{Value: entry.Value, Gap: draft.Gapf(r.at, "a router of plan joins a whole network, and so the subnet %s too", other.name)}
			}
		}
	})
}

// A joint is a router's interface on a subnet.
type joint struct {
	router        draft.Expr
	subnet        *resource
	isConditional bool
}

func convertPort(r *resource) {
	r.copy("name", r.optional, "name")
	network := r.take("network", "network_id")
	addresses := &draft.Struct{}
	if entry := r.find("fixed_ips"); entry != nil {
		items, isPlain := itemsOf(entry.Value)
		given, isWritten := draft.First(items...).(*draft.Struct)
		if len(items) > 1 || !isPlain || len(items) == 1 && !isWritten {
			r.fields.LeaveOut(entry.Name, draft.Gapf(entry.At, "a port of plan takes one address, which has to be written out"))
		}
		if isWritten {
			addresses = given
		}
	}
	address := newProperties(r.template, addresses)
	address.fields = r.fields
	r.subnet = draft.First(addresses.Get("subnet"), addresses.Get("subnet_id"))
	subnet := resourceOf(r.subnet, subnetType)
	if subnet != nil {
		network = draft.First(network, subnet.owner.handle(r.at))
	}
	r.fields.Add("network", text(network))
	address.need("subnet", func(id draft.Expr) draft.Expr {
		if subnet != nil {
			return subnet.fields.Get("cidr")
		}
		return r.optional(id)
	}, "subnet", "subnet_id")
	address.copy("fixedIP", r.optional, "ip_address")
	address.finish()
	r.copy("securityGroups", texts, "security_groups")
	r.copy("allowedAddressPairs", r.structs(func(pair *properties) {
		pair.need("ip", masked, "ip_address")
		pair.need("mac", pair.optional, "mac_address")
	}), "allowed_address_pairs")
	r.copy("portSecurity", draft.AsBool, "port_security_enabled")
	r.copy("macAddress", r.optional, "mac_address")
	r.within("value_specs", func(specs *properties) { specs.copy("portSecurity", draft.AsBool, "port_security_enabled") })
	if own := resourceOf(network, networkType); own != nil && r.fields.Find("portSecurity") == nil { // Neutron takes the network's
		r.fields.Add("portSecurity", own.fields.Get("portSecurity"))
	}
	r.usual("admin_state_up", draft.Bool(true))
	r.usual("replacement_policy", draft.Text("AUTO"))
	r.usual("binding:vnic_type", draft.Text("normal"))
}

func portAttribute(r *resource, path attributePath) draft.Expr {
	switch {
	case path.is("fixed_ips/0/ip_address") && strings.Contains(constant(r.fields.Get("subnet"))+constant(r.fields.Get("fixedIP")), ":"):
		return r.out("ipv6")
	case path.is("fixed_ips/0/ip_address"):
		return r.out("ipv4")
	case path.is("fixed_ips/0/subnet_id"):
		return r.subnetOfPort()
	case path.is("fixed_ips"):
		address := &draft.Struct{}
		address.Add("ip_address", portAttribute(r, attributePath{path[0], draft.Int(0), draft.Text("ip_address")}))
		address.Append(&draft.Entry{Key: "subnet_id", Name: "subnet_id", At: r.at, Value: r.subnetOfPort()})
		return draft.ListOf(address)
	case path.is("mac_address"):
		return r.out("macAddress")
	case path.is("network_id"):
		return r.fields.Get("network")
	}
	return nil
}

func (r *resource) subnetOfPort() draft.Expr {
	network := resourceOf(r.fields.Get("network"), networkType)
	if r.subnet == nil && network != nil && len(entriesOf(network.fields.Get("subnets"))) == 1 {
		return network.out("subnetID")
	}
	return draft.First(r.subnet, draft.Gap{Why: "the cloud chooses the subnet of " + r.name + ", and plan does not tell which"})
}

// networkOf returns the network of a subnet, for what in plan names only that.
func (r *resource) networkOf(id draft.Expr, hasAddress bool) draft.Expr {
	subnet := resourceOf(id, subnetType)
	if gap := draft.GapIn(id); subnet == nil && gap != nil {
		return *gap
	} else if subnet == nil {
		return r.ask("network", draft.TextType, "the network that holds the subnet of "+r.name)
	}
	if subnet.hasSiblings() && !hasAddress {
		return draft.Flawed{Value: subnet.owner.id, Gap: draft.Gapf(r.at, "the cloud chooses among the network's subnets: give a fixedIP in %s", subnet.name)}
	}
	return subnet.owner.id
}

// hasSiblings reports whether a subnet's network has others.
func (r *resource) hasSiblings() bool { return len(entriesOf(r.owner.fields.Get("subnets"))) > 1 }
