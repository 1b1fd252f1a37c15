// A Kubernetes cluster in a DECORT cloud. "plan schema decort.cluster" lists every field.
package infra

// The name under which the state records what this spec made.
stack: "STACK"

// "plan schema decort" lists the other ways to log in.
connections: cloud: {
	kind:       "decort"
	controller: "https://controller.example.org"
	oauth2: {
		ssoURL: "https://sso.example.org"
		appID:  "your-application"

		// A secret is read only at exec, and never enters a plan.
		appSecret: "${{ secret.env.DECORT_APP_SECRET }}"
	}
}

// A key is the resource's address and, unless name is given, its name.
resources: cluster: {
	kind: "decort.cluster"

	// Put your own account, resource group and catalog item here.
	accountName: "your-account"
	rgName:      "your-group"
	k8ciID:      1

	masters: count: 1
	workers: [{name: "general", count: 2, cpu: 2, ram: 4096}]
}

// #out refers to a resource. "plan output id" prints this after exec.
outputs: id: resources.cluster.#out.id
