package openstack

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/openstack"
)

// access is all that it takes to sign in and choose endpoints.
type access struct {
	auth     gophercloud.AuthOptions
	endpoint gophercloud.EndpointOpts
	tls      *tls.Config
}

// readAccess lays a connection's fields over its one source of defaults: nothing
// if it has an authURL, or else a named cloud, or else the OS_* variables.
func readAccess(c openstack.Connection, env driver.Env) (access, error) {
	cloud := c.Cloud
	if c.AuthURL == "" {
		cloud = cmp.Or(cloud, os.Getenv("OS_CLOUD"))
	}
	options := []clouds.ParseOption{clouds.WithCloudName(cloud)}
	if cloud == "" {
		// An empty entry lets the library read the TLS files in this case too.
		options = append(options, clouds.WithCloudName("none"), clouds.WithCloudsYAML(strings.NewReader("clouds: {none: {auth: {}}}")))
	} else if secure := os.Getenv("OS_CLIENT_SECURE_FILE"); secure != "" {
		options = append(options, clouds.WithSecureLocations(secure))
	} else if file := os.Getenv("OS_CLIENT_CONFIG_FILE"); file != "" {
		options = append(options, clouds.WithLocations(file))
	}
	// A connection that names its cloud is not moved to another region by the shell it runs in.
	ambient := c.Cloud == "" && c.AuthURL == ""
	if !ambient || c.Region != "" {
		options = append(options, clouds.WithRegion(c.Region))
	}
	if c.Interface != "" {
		options = append(options, clouds.WithEndpointType(c.Interface))
	}
	if c.VerifyCert != nil {
		options = append(options, clouds.WithInsecure(!*c.VerifyCert))
	} else if insecure, _ := strconv.ParseBool(os.Getenv("OS_INSECURE")); insecure && ambient {
		options = append(options, clouds.WithInsecure(true))
	}

	a, err := parseClouds(options)
	if err == nil {
		err = driver.TrustAuthorities(a.tls, c.CACert)
	}
	if err == nil && c.Cert != "" {
		err = env.PresentCertificate(a.tls, c.Cert, c.Key)
	}
	if err != nil {
		return a, err
	}
	if ambient && cloud == "" {
		a.auth = environmentAuth()
	}
	overrideAuth(&a.auth, c)
	if a.auth.IdentityEndpoint == "" {
		return a, errors.New("no OpenStack cloud is chosen\ngive the connection a cloud or an authURL, or set OS_CLOUD or OS_AUTH_URL")
	}
	settleAuth(&a.auth)
	return a, nil
}

func parseClouds(options []clouds.ParseOption) (a access, err error) {
	defer func() {
		// The library dereferences a nil pointer for an entry that has no auth section.
		if recover() != nil {
			err = errors.New("the cloud's entry in clouds.yaml has no auth section")
		}
	}()
	if a.auth, a.endpoint, a.tls, err = clouds.Parse(options...); err != nil {
		err = fmt.Errorf("cannot read the cloud's settings: %w", err)
	}
	return a, err
}

// environmentAuth reads an openrc file's variables. The library's reader does not know those of the domains.
func environmentAuth() gophercloud.AuthOptions {
	get := func(names ...string) string {
		for _, name := range names {
			if value := os.Getenv("OS_" + name); value != "" {
				return value
			}
		}
		return ""
	}
	return gophercloud.AuthOptions{
		IdentityEndpoint:            get("AUTH_URL"),
		Username:                    get("USERNAME"),
		UserID:                      get("USER_ID", "USERID"),
		Password:                    get("PASSWORD"),
		DomainID:                    get("USER_DOMAIN_ID", "DOMAIN_ID"),
		DomainName:                  get("USER_DOMAIN_NAME", "DOMAIN_NAME"),
		TokenID:                     get("TOKEN", "AUTH_TOKEN"),
		ApplicationCredentialID:     get("APPLICATION_CREDENTIAL_ID"),
		ApplicationCredentialName:   get("APPLICATION_CREDENTIAL_NAME"),
		ApplicationCredentialSecret: get("APPLICATION_CREDENTIAL_SECRET"),
		Scope: &gophercloud.AuthScope{
			ProjectID:   get("PROJECT_ID", "TENANT_ID"),
			ProjectName: get("PROJECT_NAME", "TENANT_NAME"),
			DomainID:    get("PROJECT_DOMAIN_ID", "DOMAIN_ID"),
			DomainName:  get("PROJECT_DOMAIN_NAME", "DOMAIN_NAME"),
		},
	}
}

func overrideAuth(auth *gophercloud.AuthOptions, c openstack.Connection) {
	if auth.Scope == nil {
		auth.Scope = &gophercloud.AuthScope{}
	}
	auth.IdentityEndpoint = cmp.Or(c.AuthURL, auth.IdentityEndpoint)
	if c.Username != "" {
		auth.Username, auth.UserID = c.Username, ""
	}
	if c.UserDomain != "" {
		auth.DomainName, auth.DomainID = c.UserDomain, ""
	}
	if c.Project != "" || c.ProjectID != "" {
		auth.Scope.ProjectName, auth.Scope.ProjectID = c.Project, c.ProjectID
	}
	if c.ProjectDomain != "" {
		auth.Scope.DomainName, auth.Scope.DomainID = c.ProjectDomain, ""
	}
	if c.Password != "" || c.Token != "" || c.ApplicationCredentialSecret != "" {
		auth.Password, auth.TokenID, auth.ApplicationCredentialSecret = c.Password, c.Token, c.ApplicationCredentialSecret
	}
	if c.ApplicationCredentialID != "" || c.ApplicationCredentialName != "" {
		auth.ApplicationCredentialID, auth.ApplicationCredentialName = c.ApplicationCredentialID, c.ApplicationCredentialName
	}
}

// settleAuth keeps one way to sign in and one spelling of each thing, since Keystone refuses a mixture.
func settleAuth(auth *gophercloud.AuthOptions) {
	auth.TenantID, auth.TenantName = "", ""
	if auth.DomainID != "" || auth.DomainName == "" {
		auth.DomainID, auth.DomainName = cmp.Or(auth.DomainID, "default"), ""
	}
	switch scope := auth.Scope; {
	case scope.ProjectID != "":
		*scope = gophercloud.AuthScope{ProjectID: scope.ProjectID}
	case scope.ProjectName == "":
		*scope = gophercloud.AuthScope{TrustID: scope.TrustID}
	case scope.DomainID != "":
		scope.DomainName = ""
	case scope.DomainName == "":
		scope.DomainID, scope.DomainName = auth.DomainID, auth.DomainName
	}
	if auth.UserID != "" {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	}

	switch {
	case auth.ApplicationCredentialSecret != "":
		auth.Password, auth.TokenID, auth.Scope = "", "", &gophercloud.AuthScope{}
	case auth.Password != "":
		auth.TokenID, auth.ApplicationCredentialID, auth.ApplicationCredentialName = "", "", ""
	case auth.TokenID != "":
		*auth = gophercloud.AuthOptions{IdentityEndpoint: auth.IdentityEndpoint, TokenID: auth.TokenID, Scope: auth.Scope}
	}
	auth.AllowReauth = auth.TokenID == ""
}
