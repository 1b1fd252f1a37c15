package decortserver

// An endpoint is one call. Its fields and filters are spelled as [validate] reads them.
type endpoint struct {
	handle  func(*Server, params) reply
	fields  string
	filters string
	writes  bool
	// multipart calls take no other encoding, and the rest take only a form.
	multipart bool
	// open calls need no credential.
	open bool
}

func endpoints() map[string]endpoint {
	const (
		paged   = " page:int size:int"
		cluster = "k8sId:int* "
		group   = cluster + "workersGroupId:int* "
		workers = " workerNum:int workerCpu:int workerRam:int workerDisk:int workerSepId:int workerSepPool" +
			" labels:pairs annotations:pairs taints:taints userData chipset:chipset"
		create = "name* rgId:int* k8ciId:int* workerGroupName* networkPlugin* desc" +
			" masterNum:int masterCpu:int masterRam:int masterDisk:int masterSepId:int masterSepPool" +
			" extnetId:int vinsId:int withLB:bool highlyAvailableLB:bool extnetOnly:bool additionalSANs:list" +
			" initConfiguration:json clusterConfiguration:json joinConfiguration:json" +
			" kubeletConfiguration:json kubeProxyConfiguration:json oidcCertificate@file" + workers
	)
	return map[string]endpoint{
		Login:               {handle: (*Server).ssoLogin, open: true, fields: "grant_type* client_id* client_secret* response_type* validity:int"},
		"user/authenticate": {handle: (*Server).legacyLogin, open: true, fields: "username* password*"},

		"account/list":   {handle: (*Server).listAccounts, fields: paged},
		"account/listRG": {handle: (*Server).listResourceGroups, fields: "accountId:int*" + paged},
		"rg/get":         {handle: (*Server).getResourceGroup, fields: "rgId:int* reason"},
		"k8ci/list":      {handle: (*Server).listCatalog, fields: "includeDisabled:bool" + paged},
		"lb/get":         {handle: (*Server).getBalancer, fields: "lbId:int*"},
		"vins/get":       {handle: getNetwork("vinsId"), fields: "vinsId:int*"},
		"extnet/get":     {handle: getNetwork("net_id"), fields: "net_id:int*"},
		"tasks/get":      {handle: (*Server).getTask, fields: "auditId*"},
		"tasks/list":     {handle: (*Server).listTasks, fields: paged},

		"rg/getResourceConsumption":      {handle: (*Server).getConsumption, fields: "rgId:int*"},
		"account/getResourceConsumption": {handle: (*Server).getConsumption, fields: "accountId:int*"},

		"k8s/list":                   {handle: (*Server).listClusters, fields: "includedeleted:bool" + paged, filters: "by_id:int name rgId:int"},
		"k8s/get":                    {handle: (*Server).getCluster, fields: cluster},
		"k8s/getConfig":              {handle: onCluster((*Server).getConfig), fields: cluster},
		"k8s/getWorkerNodesMetaData": {handle: onGroup((*Server).getUserData), fields: group},

		"k8s/create":  {handle: (*Server).create, writes: true, multipart: true, fields: create},
		"k8s/update":  {handle: onCluster((*Server).update), writes: true, fields: cluster + "name desc"},
		"k8s/delete":  {handle: onCluster((*Server).delete), writes: true, fields: cluster + "permanently:bool*"},
		"k8s/restore": {handle: onCluster((*Server).restore), writes: true, fields: cluster},
		"k8s/enable":  {handle: onCluster((*Server).enable), writes: true, fields: cluster},
		"k8s/disable": {handle: onCluster((*Server).disable), writes: true, fields: cluster},
		"k8s/start":   {handle: onCluster((*Server).start), writes: true, fields: cluster},
		"k8s/stop":    {handle: onCluster((*Server).stop), writes: true, fields: cluster},

		"k8s/workersGroupAdd":           {handle: onCluster((*Server).addGroup), writes: true, fields: cluster + "name*" + workers},
		"k8s/workersGroupDelete":        {handle: onGroup((*Server).deleteGroup), writes: true, fields: group},
		"k8s/workerAdd":                 {handle: onGroup((*Server).addWorkers), writes: true, fields: group + "num:int chipset:chipset"},
		"k8s/deleteWorkerFromGroup":     {handle: onGroup((*Server).deleteWorker), writes: true, fields: group + "workerId:int*"},
		"k8s/updateWorkerNodesMetaData": {handle: onGroup((*Server).setUserData), writes: true, fields: group + "userData*"},
	}
}
