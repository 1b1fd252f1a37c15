@holdsData()
@sharesNames()

// A floating address of its own, which outlives the servers that have it. Once it is deleted, no one can get that address again.
#Spec: {
	// Neutron has no name for an address, so this is kept as its description. To adopt or look up one that exists, give the address itself. A change is disruptive, since OVN drops an address for a moment at each write.
	name?: string @change(disruptive) @maxLength(160)
	// Whether the address is allocated. With "absent", name may be an id.
	state?: "present" | "absent" @default("present")
	// The name or id of the external network to take it from; required unless absent.
	pool?: string @change(replace) @also(floating_network, floating_network_id, network, externalNetwork) @public() @names(openstack.network) @needed("a floating address needs a pool", "add pool, the name of an external network")
	// The name or id of the port to put it on, such as a load balancer's #out.portID. If it is left out, a server's floatingIPs can list the address. A change is disruptive.
	port?: string @change(disruptive) @also(port_id) @public() @names(openstack.port) @leftOut("for no port")
}

#Out: {
	// The address.
	address: string
}
