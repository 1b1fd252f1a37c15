// A Kubernetes cluster in a DECORT cloud, with two groups of workers.
// The controller and the login come from the DECORT_* variables.
stack: "kubernetes"

_nodes: *2 | int @tag(nodes,type=int)

resources: k8s: {
	kind:          "decort.cluster"
	name:          "shop"
	description:   "Runs the shop"
	accountName:   "acme"
	rgName:        "prod"
	k8ciID:        5
	networkPlugin: "calico"
	haLB:          true
	additionalSANs: ["k8s.example.com"]
	kubeletConfig: {apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration", maxPods: 64}

	masters: {count: 3, ram: 4096}
	workers: [
		{name: "web", count: _nodes, cpu: 2, ram: 4096, labels: tier: "web"},
		{name: "batch", cpu: 8, ram: 16384, disk: 100, taints: ["dedicated=batch:NoSchedule"], userData: packages: ["nfs-common"]},
	]
}

outputs: cluster: resources.k8s.#out.id
