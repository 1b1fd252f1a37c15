package decort

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/plan/plan/schema"
)

// Connection holds the props of a connection.
type Connection struct {
	Controller string  `json:"controller,omitzero"`
	OAuth2     *OAuth2 `json:"oauth2,omitzero"`
	JWT        string  `json:"jwt,omitzero"`
	Legacy     *Legacy `json:"legacy,omitzero"`
	VerifyCert *bool   `json:"verifyCert,omitzero"`
	CACert     string  `json:"caCert,omitzero"`
}

// OAuth2 is the login of an application at the SSO.
type OAuth2 struct {
	SSOURL    string `json:"ssoURL,omitzero"`
	AppID     string `json:"appID,omitzero"`
	AppSecret string `json:"appSecret,omitzero"`
}

// Legacy is the login of a user at the controller.
type Legacy struct {
	Username string `json:"username,omitzero"`
	Password string `json:"password,omitzero"`
}

// ParseURL returns the address of a controller or an SSO, or nil if text is not one.
func ParseURL(text string) *url.URL {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil {
		return nil
	}
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	hasExtras := u.User != nil || u.RawQuery != "" || u.Fragment != ""
	if !isHTTP || u.Hostname() == "" || hasExtras {
		return nil
	}
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u
}

func checkConnection(connection schema.Connection, report schema.Report) {
	var logins []string
	for _, login := range []string{"oauth2", "jwt", "legacy"} {
		if connection.Props[login] != nil {
			logins = append(logins, login)
		}
	}
	if len(logins) > 1 {
		report.Error(schema.Path{logins[1]}, "a connection has one login, and this has "+strings.Join(logins, " and "), "keep one of them")
	}
	for _, path := range []schema.Path{{"controller"}, {"oauth2", "ssoURL"}} {
		if text, set := path.Lookup(connection.Props).(string); set && schema.Known(text) {
			checkURL(path, text, report)
		}
	}
	for variable, path := range map[string]schema.Path{
		"DECORT_APP_SECRET": {"oauth2", "appSecret"}, "DECORT_JWT": {"jwt"}, "DECORT_PASSWORD": {"legacy", "password"},
	} {
		if value := path.Lookup(connection.Props); value != nil && !schema.BearsSecret(value) {
			report.Error(path, "a credential that is written out would be published with the plan",
				fmt.Sprintf(`write "${{ secret.env.%s }}"`, variable))
		}
	}
	if connection.Props["verifyCert"] == false {
		report.Warn(schema.Path{"verifyCert"}, "anyone on the way to the cloud can read the credentials", "trust its authority with caCert")
	}
}

func checkURL(path schema.Path, text string, report schema.Report) {
	u := ParseURL(text)
	if u == nil {
		report.Error(path, "is not a plain http or https URL", `write it like "https://cloud.example.com", with no user or query`)
		return
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !address.IsLoopback() && u.Hostname() != "localhost" {
		report.Warn(path, "credentials would travel unencrypted", "use https")
	}
}
