package openstack

import (
	"net/url"

	"github.com/plan/plan/schema"
)

// A Connection holds the fields of connection.cue.
type Connection struct {
	Cloud                       string `json:"cloud,omitzero"`
	AuthURL                     string `json:"authURL,omitzero"`
	Region                      string `json:"region,omitzero"`
	Project                     string `json:"project,omitzero"`
	ProjectID                   string `json:"projectID,omitzero"`
	ProjectDomain               string `json:"projectDomain,omitzero"`
	Username                    string `json:"username,omitzero"`
	UserDomain                  string `json:"userDomain,omitzero"`
	Password                    string `json:"password,omitzero"`
	Token                       string `json:"token,omitzero"`
	ApplicationCredentialID     string `json:"applicationCredentialID,omitzero"`
	ApplicationCredentialName   string `json:"applicationCredentialName,omitzero"`
	ApplicationCredentialSecret string `json:"applicationCredentialSecret,omitzero"`
	Interface                   string `json:"interface,omitzero"`
	CACert                      string `json:"caCert,omitzero"`
	Cert                        string `json:"cert,omitzero"`
	Key                         string `json:"key,omitzero"`
	VerifyCert                  *bool  `json:"verifyCert,omitzero"`
}

func checkConnection(connection schema.Connection, report schema.Report) {
	props := connection.Props
	c, err := schema.DecodeAs[Connection](props)
	if err != nil {
		report.Error(nil, err.Error(), "")
		return
	}
	credentials := []string{"password", "token", "applicationCredentialSecret"}
	for _, field := range credentials {
		if props[field] != nil && !schema.BearsSecret(props[field]) {
			report.Error(schema.Path{field}, "a literal credential would be published in the plan", `write a reference, such as "${{ secret.env.NAME }}"`)
		}
	}
	exclusive(props, nil, report, credentials...)
	exclusive(props, nil, report, "cloud", "authURL")
	exclusive(props, nil, report, "project", "projectID")
	exclusive(props, nil, report, "applicationCredentialID", "applicationCredentialName")
	connection.CheckClientCertificate(report)
	if c.VerifyCert != nil && !*c.VerifyCert {
		report.Warn(schema.Path{"verifyCert"}, "anyone on the way to the cloud can read the credentials", "trust its authority with caCert")
	}
	if c.AuthURL == "" {
		return
	}

	if parsed, err := url.Parse(c.AuthURL); schema.Known(c.AuthURL) &&
		(err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http") {
		report.Error(schema.Path{"authURL"}, "is not an http or https URL without a user", `write it like "https://keystone.example.com:5000/v3"`)
	}
	if c.Password == "" && c.Token == "" && c.ApplicationCredentialSecret == "" {
		report.Error(schema.Path{"authURL"}, "comes with no credentials", "add password, token or applicationCredentialSecret")
	}
	requires(props, nil, report, "password", "username")
	requires(props, nil, report, "password", "project", "projectID")
	requires(props, nil, report, "applicationCredentialName", "username")
	requires(props, nil, report, "applicationCredentialSecret", "applicationCredentialID", "applicationCredentialName")
}
