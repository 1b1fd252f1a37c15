// How to reach one project of one OpenStack cloud. With neither cloud nor authURL, the OS_* variables apply.
#Spec: {
	kind!: "openstack"
	// An entry of clouds.yaml, with secure.yaml laid over it. The other fields override what it says.
	cloud?: string @locates() @also(cloud_name, os_cloud)
	// Keystone's URL. With it, credentials come only from the fields below, never from files or variables.
	authURL?: string @locates() @also(auth_url, auth, endpoint, url)
	// The region. It is needed where the catalog has several.
	region?: string @locates() @also(region_name)
	// The project's name.
	project?: string @project() @also(project_name, tenant_name, tenant)
	// The project's id, in place of its name.
	projectID?: string @project() @also(tenant_id)
	// The name of the project's domain. By default the user's domain.
	projectDomain?: string @project() @also(project_domain_name)
	// The user's name.
	username?: string @also(user, user_name)
	// The name of the user's domain. By default the domain whose id is "default".
	userDomain?: string @also(user_domain_name, domain_name, domain)
	// The user's password, as a secret reference.
	password?: string
	// A Keystone token, as a secret reference. It cannot be renewed.
	token?: string @also(auth_token)
	// The id of an application credential.
	applicationCredentialID?: string
	// The name of an application credential of the user, in place of its id.
	applicationCredentialName?: string
	// The application credential's secret, as a secret reference.
	applicationCredentialSecret?: string
	// Which of the catalog's endpoints to use. By default the public ones.
	interface?: "public" | "internal" | "admin" @also(endpoint_type)
	// The authorities to trust in place of the system's: a path, which may start with ~, or the PEM text.
	caCert?: string @also(cacert_file, ca_file, caFile)
	// The client certificate: a path, which may start with ~, or a secret reference to the PEM text.
	cert?: string @also(client_cert, clientCert)
	// The client key: a path, which may start with ~, or a secret reference to the PEM text.
	key?: string @also(client_key, clientKey)
	// Check the servers' certificates. True unless clouds.yaml or OS_INSECURE says otherwise.
	verifyCert?: bool @also(validate_certs, verify, insecure)
}
