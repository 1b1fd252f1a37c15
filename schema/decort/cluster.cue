@holdsData()
@verbs(restore, enable, disable, addGroup, removeGroup, grow, shrink)

// A Kubernetes cluster in a DECORT (Basis Dynamix) cloud.
#Spec: {
	// The run state. "present" leaves it as it is; "absent" removes the cluster.
	state?: "running" | "stopped" | "disabled" | "present" | "absent" @default("running") @also(ensure, status, started)
	// How long one action may take, the wait for a passing status included.
	timeout?: string @default("30m") @change(record)
	// Destroy the cluster on removal, also from the recycle bin. Otherwise it goes to the bin.
	permanent?: bool @default(false) @change(record) @also(permanently)

	// The id of an existing cluster, to adopt or remove. Without a name, the cluster keeps its own.
	id?: int & >0 @change(replace) @also(k8s_id)
	// The resource group's id.
	rgID?: int & >0 @change(replace) @scope()
	// The resource group's name; needs accountID or accountName.
	rgName?: string @change(replace) @scope() @public() @leftOut("and give rgID")
	// The id of the account that holds the resource group.
	accountID?: int & >0 @change(replace) @scope()
	// The name of the account that holds the resource group.
	accountName?: string @change(replace) @scope() @public() @leftOut("and give accountID or rgID")

	// The catalog item to build from. Needed to create.
	k8ciID?: int & >0 @change(replace)
	// The network plugin; "flannel" by default.
	networkPlugin?: "flannel" | "calico" | "weavenet" @change(replace) @public()
	// Free text. On the platform, the ownership mark follows it.
	description?: string @also(desc) @keepEmpty()

	// The control plane.
	masters?: {
		// The number of masters; 1 by default.
		count?: int & >0 @also(num)
		// Virtual CPUs of each; 2 by default.
		cpu?: int & >0
		// Memory of each in MB; 2048 by default.
		ram?: int & >0 @also(memory)
		// Disk of each in GB; 10 by default, and 0 for the image's size.
		disk?: int & >=0
		// The storage endpoint; by default the image's.
		sepID?: int & >0
		// The storage pool within sepID; by default the platform's choice.
		pool?: string @also(sep_pool) @leftOut("for the platform's choice")
		// The chipset; the platform's default is "i440fx". The first worker group must have the same.
		chipset?: "i440fx" | "Q35"
	} @change(replace) @public() @also(master_count, master_cpu, master_ram, master_disk, master_sepid, master_pool, master_chipset)
	// Every worker group, matched by name. One is needed to create; left out, the groups are left alone. Within a group, "replace" means that group alone, and needs no allowReplace. Removing, replacing or shrinking a group destroys nodes.
	workers?: [...#Group] @worst(destructive) @also(workerGroups)

	// An existing private network (ViNS); by default one is made.
	vinsID?: int & >0 @change(replace)
	// The external network; by default 0, the platform's choice.
	extnetID?: int & >=0 @change(replace)
	// Connect through the external network alone; false by default.
	extnetOnly?: bool @change(replace)
	// Put the masters behind a load balancer; true by default. False gives each node an external address.
	withLB?: bool @change(replace)
	// Make the load balancer redundant; false by default.
	haLB?: bool @change(replace) @also(highlyAvailableLB)
	// More addresses and DNS names for the API server's certificate.
	additionalSANs?: [...string] @change(replace) @set()

	// kubeadm's InitConfiguration.
	initConfig?: {...} @change(replace) @also(init_conf, initConfiguration)
	// kubeadm's ClusterConfiguration.
	clusterConfig?: {...} @change(replace) @also(cluster_conf, clusterConfiguration)
	// The KubeletConfiguration.
	kubeletConfig?: {...} @change(replace) @also(kublet_conf, kubelet_conf, kubeletConfiguration)
	// The KubeProxyConfiguration.
	kubeProxyConfig?: {...} @change(replace) @also(kubeproxy_conf, kubeProxyConfiguration)
	// kubeadm's JoinConfiguration.
	joinConfig?: {...} @change(replace) @also(join_conf, joinConfiguration)
	// The PEM certificate of an OIDC provider's authority.
	oidcCert?: string @change(replace) @also(oidcCertificate) @leftOut("for no certificate")
}

#Group: {
	// The group's name: 3 to 63 letters, digits, "-", "_" and ".".
	name!: string @public()
	// The number of nodes; 1 by default, and a group that was adopted keeps its own.
	count?: int & >0 @also(num)
	// Virtual CPUs of each node; 1 by default.
	cpu?: int & >0 @change(replace)
	// Memory of each node in MB; 1024 by default.
	ram?: int & >0 @change(replace) @also(memory)
	// Disk of each node in GB; by default the image's size.
	disk?: int & >=0 @change(replace)
	// The storage endpoint; by default the image's.
	sepID?: int & >0 @change(replace)
	// The storage pool within sepID; by default the platform's choice.
	pool?: string @change(replace) @also(sep_pool) @public() @leftOut("for the platform's choice")
	// Node labels: a struct, or a list of "key=value".
	labels?: {[string]: string} | [...string] @change(replace)
	// Node taints, each "key=value:Effect".
	taints?: [...string] @change(replace) @set()
	// Node annotations: a struct, or a list of "key=value".
	annotations?: {[string]: string} | [...string] @change(replace)
	// cloud-init data: a struct, or the YAML text of one. It may reach the nodes that run, so a change is disruptive.
	userData?: {...} | string @change(inPlace) @worst(disruptive) @also(ci_user_data, cloud_init) @asWritten()
	// The chipset; the platform's default is "i440fx".
	chipset?: "i440fx" | "Q35" @change(replace) @public()
}

#Out: {
	// The platform's status, such as "ENABLED".
	status: string
	// The platform's technical status, such as "STARTED".
	techStatus: string
	// The account's id.
	accountID: string
	// The resource group's id.
	rgID: string
	// The private network's id, or "0".
	vinsID: string
	// The masters, as JSON text: {id, name, count, cpu, ram, disk, nodes: [{id, name, externalIP}]}.
	masters: string
	// The worker groups, as JSON text: a list of the same shape as masters.
	workers: string
}
