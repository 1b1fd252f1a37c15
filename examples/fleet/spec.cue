// One container bridge on each node of a cluster, each with a subnet of its own.
//   plan apply spec.cue -t nodes=3
package fleet

import "list"

_nodes: *20 | int @tag(nodes,type=int)

stack: "fleet"

for n in list.Range(1, _nodes+1, 1) {
	// The names node1, node2 and so on come from DNS or from your ssh configuration.
	connections: "node\(n)": {kind: "host", ssh: "root@node\(n)"}
	resources: "bridge\(n)": {
		kind:       "host.bridge"
		connection: "node\(n)"
		name:       "cbr0"
		cidr:       "10.244.\(n).0/24"
		persist:    true
	}
}
