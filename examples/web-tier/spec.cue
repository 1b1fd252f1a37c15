// Web servers with floating addresses in front of a database with a data volume,
// on a network of their own. It builds from an empty project:
//
//	plan apply examples/web-tier -t image=debian-12 -t key="$(cat ~/.ssh/id_ed25519.pub)"
import "list"

stack: "web-tier"

_image:    *"debian-12" | string    @tag(image)
_external: *"public" | string       @tag(external)
_servers:  *2 | int                 @tag(servers,type=int)
_admins:   *"192.0.2.0/24" | string @tag(admins)
// The default is a key whose private half no one has.
_key: *"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f example" | string @tag(key)

#Server: {
	kind:    "openstack.server"
	image:   _image
	network: "backbone"
	keyName: "operator"
	meta: owner: "team-web"
	...
}

resources: {
	operator: {kind: "openstack.keypair", publicKey: _key}
	backbone: {kind: "openstack.network", cidr: "10.20.0.0/24", router: externalNetwork: _external}
	front: {
		kind: "openstack.securityGroup"
		rules: [{port: 80}, {port: 443}, {port: 22, remoteCIDR: _admins}]
	}
	back: {
		kind: "openstack.securityGroup"
		rules: [{port: 5432, remoteGroup: "front"}, {port: 22, remoteGroup: "front"}]
	}
	data: {kind: "openstack.volume", size: 10}

	db: #Server & {flavorRAM: 2048, securityGroups: ["back"], volumes: ["data"], autoIP: false}

	for n in list.Range(1, _servers+1, 1) {
		"web\(n)": #Server & {
			flavor: "m1.small"
			securityGroups: ["front"]
			// These hold no data, so an edit of their image or user data may rebuild them.
			allowReplace: true
			userData:     """
				#cloud-config
				packages: [nginx]
				write_files:
				  - path: /etc/app/database
				    content: \(resources.db.#out.ipv4)
				"""
		}
	}
}

outputs: {
	for n in list.Range(1, _servers+1, 1) {
		"web\(n)": "http://\(resources["web\(n)"].#out.publicIP)/"
	}
}
