// The spec behind the files beside it, which were written in format 1 and are never regenerated.
stack: "shop"

_mtu: *1400 | int @tag(mtu,type=int)

connections: cloud: {kind: "decort", oauth2: {appID: "test-app", appSecret: "${{ secret.env.DECORT_APP_SECRET }}"}}

resources: {
	br0: {kind: "host.bridge", cidr: "10.1.0.0/24", mtu: _mtu}
	site: {
		kind: "stack"
		resources: k8s: {
			kind:        "decort.cluster"
			rgID:        10
			k8ciID:      5
			description: "behind ${{ br0.gateway }}"
			workers: [{name: "main", count: 2}]
		}
		outputs: id: resources.k8s.#out.id
	}
}

outputs: gateway: "http://\(resources.br0.#out.gateway)"
