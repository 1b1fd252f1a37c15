// violates: server-has-group, owner
stack: "shop"
resources: web: {kind: "openstack.server", image: "debian-12", flavor: "m1.small", network: "private"}
