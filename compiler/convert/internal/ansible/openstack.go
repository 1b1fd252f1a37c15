package ansible

import (
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/openstack"
)

// openStack returns a module that also has the name with "os_" that it once had.
func openStack(name, kind string, convert func(*call), results map[string]string, oldNames ...string) *module {
	return &module{append([]string{name, "os_" + name}, oldNames...), kind, connectOpenStack, convert, results}
}

func openStackModules() []*module {
	return []*module{
		openStack("server", openstack.ServerKind, convertServer, returning("server openstack", map[string]string{"public_v4": "publicIP", "private_v4": "ipv4"})),
		openStack("keypair", openstack.KeypairKind, convertKeypair, map[string]string{"keypair.name": "name", "key.name": "name"}),
		openStack("server_group", openstack.ServerGroupKind, convertServerGroup, returning("server_group", nil)),
		openStack("volume", openstack.VolumeKind, convertVolume, returning("volume", nil)),
		openStack("server_volume", "", convertAttachment, nil),
		openStack("floating_ip", "", convertFloatingIP, map[string]string{"floating_ip.floating_ip_address": "publicIP"}),
		openStack("network", openstack.NetworkKind, convertNetwork, returning("network", nil)),
		openStack("subnet", "", convertSubnet, returning("subnet", nil)),
		openStack("router", openstack.RouterKind, convertRouter, returning("router", nil)),
		openStack("port", openstack.PortKind, convertPort, returning("port", map[string]string{"mac_address": "macAddress", "fixed_ips.0.ip_address": "ipv4"})),
		openStack("security_group", openstack.SecurityGroupKind, convertSecurityGroup, returning("security_group secgroup", nil)),
		openStack("security_group_rule", "", convertRule, nil),
	}
}

var credentials = []argument{
	arg("authURL", declare.Text, "auth_url"),
	arg("username", declare.Text, "username"),
	arg("password", declare.Text, "password"),
	arg("token", declare.Text, "token"),
	arg("userDomain", declare.Text, "user_domain_name", "domain_name"),
	arg("project", declare.Text, "project_name", "tenant_name"),
	arg("projectID", declare.Text, "project_id", "tenant_id"),
	arg("projectDomain", declare.Text, "project_domain_name"),
	arg("applicationCredentialID", declare.Text, "application_credential_id"),
	arg("applicationCredentialName", declare.Text, "application_credential_name"),
	arg("applicationCredentialSecret", declare.Text, "application_credential_secret"),
}

var cloudSettings = []argument{
	arg("region", optionalText, "region_name"),
	arg("interface", declare.Text, "interface", "endpoint_type"),
	arg("caCert", declare.Text, "ca_cert", "cacert"),
	arg("cert", declare.Text, "client_cert", "cert"),
	arg("key", declare.Text, "client_key", "key"),
	arg("verifyCert", draft.AsBool, "validate_certs", "verify"),
}

func connectOpenStack(c *call) {
	if cloud := c.Take("cloud"); draft.TypeOf(cloud) == draft.StructType {
		c.Include(cloud, readCloud)
	} else {
		c.Need("cloud", declare.Text, "cloud")
	}
	readCloud(c.Arguments)
	c.Ignore("api_timeout", "sdk_log_path", "sdk_log_level")
	c.Refuse("project")
	if environment := c.scope.openStackEnvironment(); environment != nil {
		c.Include(environment, func(variables *declare.Arguments) {
			variables.Need("cloud", declare.Text, "cloud")
			variables.Ignore("identity_api_version")
			readCredentials(variables)
			readCloud(variables)
		})
	}
}

func readCloud(a *declare.Arguments) {
	if auth := a.Take("auth"); auth != nil {
		a.Include(auth, readCredentials)
	}
	for _, kind := range []draft.Text{"password", "v3password", "token", "v3token", "v3applicationcredential"} {
		a.Usual(kind, "auth_type")
	}
	a.Refuse("auth_type")
	need(a, cloudSettings...)
}

func readCredentials(auth *declare.Arguments) {
	need(auth, credentials...)
	auth.Usual(draft.Text("default"), "user_domain_id", "project_domain_id")
	auth.Refuse("user_domain_id", "project_domain_id", "domain_id", "system_scope")
}

// openStackEnvironment returns the OS_* variables that the task runs with, named like arguments, or nil.
func (s *scope) openStackEnvironment() draft.Expr {
	settings := &draft.Struct{}
	for _, environment := range s.environments {
		value := s.value(environment)
		variables, isWritten := value.(*draft.Struct)
		if !isWritten {
			return s.engine.Unfit(environment.At, "a mapping", value)
		}
		for _, variable := range variables.Entries {
			if name, isSetting := strings.CutPrefix(variable.Key, "OS_"); isSetting {
				drop(settings, strings.ToLower(name))
				settings.Append(&draft.Entry{Key: strings.ToLower(name), Value: variable.Value, At: environment.At})
			}
		}
	}
	if len(settings.Entries) == 0 {
		return nil
	}
	return settings
}

// openStackResource reads what all of the modules for a resource have.
func (c *call) openStackResource() {
	c.presence()
	c.Ignore("wait")
	c.timeout()
}
