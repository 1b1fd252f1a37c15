package lxd

import (
	"encoding/hex"
	"net/netip"
	"net/url"
	"strings"

	"github.com/plan/plan/schema"
)

// Connection holds the props of an lxd connection.
type Connection struct {
	Address     string `json:"address,omitzero"`
	Remote      string `json:"remote,omitzero"`
	Host        string `json:"host,omitzero"`
	Project     string `json:"project,omitzero"`
	Cert        string `json:"cert,omitzero"`
	Key         string `json:"key,omitzero"`
	ServerCert  string `json:"serverCert,omitzero"`
	Fingerprint string `json:"fingerprint,omitzero"`
	VerifyCert  *bool  `json:"verifyCert,omitzero"`
}

// placeOf returns the fields of a connection that say which server it leads to.
func placeOf(connection schema.Connection) Connection {
	address, _ := connection.Props["address"].(string)
	remote, _ := connection.Props["remote"].(string)
	return Connection{Address: address, Remote: remote}
}

// Socket reports whether the address is a unix socket, and returns its path: "" for the default one.
func (c Connection) Socket() (path string, ok bool) {
	if path, ok := strings.CutPrefix(c.Address, "unix:"); ok {
		return strings.TrimPrefix(path, "//"), true
	}
	if c.Address == "" {
		return "", c.Remote == "" || c.Remote == "local"
	}
	return c.Address, !strings.Contains(c.Address, "://") && strings.Contains(c.Address, "/")
}

// Pin returns the fingerprint in lower case and without colons.
func (c Connection) Pin() string { return strings.ToLower(strings.ReplaceAll(c.Fingerprint, ":", "")) }

// Insecure reports whether any server certificate is accepted.
func (c Connection) Insecure() bool { return c.VerifyCert != nil && !*c.VerifyCert }

// local reports whether the server seems to be on the machine that runs exec.
func (c Connection) local() bool {
	if _, ok := c.Socket(); ok {
		return true
	}
	parsed, err := url.Parse(c.Address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return ip.IsLoopback() || parsed.Hostname() == "localhost"
}

func checkConnection(connection schema.Connection, report schema.Report) {
	c, ok := schema.DecodeOrReport[Connection](connection.Props, report)
	if !ok {
		return
	}
	if c.Address != "" && c.Remote != "" {
		report.Error(schema.Path{"remote"}, "address and remote both say where the server is", "keep one of them")
	}
	if _, socket := c.Socket(); !socket && c.Address != "" && schema.Known(c.Address) && !validServerURL(c.Address) {
		report.Error(schema.Path{"address"}, "not a socket path or an https address without credentials",
			`write "/path/to/unix.socket", "unix:///path/to/unix.socket" or "https://host:8443"`)
	}
	connection.CheckClientCertificate(report)
	digest, err := hex.DecodeString(c.Pin())
	isDigest := err == nil && len(digest) == 32
	if c.Fingerprint != "" && schema.Known(c.Fingerprint) && !isDigest {
		report.Error(schema.Path{"fingerprint"}, "not a whole SHA-256 fingerprint",
			"copy the 64 digits of certificate_fingerprint from lxc info on the server")
	}
	switch {
	case c.Insecure() && (c.Fingerprint != "" || c.ServerCert != ""):
		report.Error(schema.Path{"verifyCert"}, "false contradicts the pinned certificate", "remove verifyCert")
	case c.Insecure():
		report.Warn(schema.Path{"verifyCert"}, "the server's certificate is not checked, so another machine can pose as it",
			"pin it with fingerprint or serverCert")
	}
}

func validServerURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Scheme == "https" && parsed.Hostname() != "" && parsed.User == nil
}
