import "list"

stack: "bench"

_n: int @tag(n,type=int)

#Site: {
	kind: "stack"
	params: name: string
	resources: server: {kind: "openstack.server", name: params.name, image: "lab-image", flavor: "m1.tiny", network: "private", autoIP: false}
}

resources: {
	for i in list.Range(0, _n, 1) {"site\(i)": #Site & {params: name: "bench-\(i)"}}
}
