package lxd

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/lxd"
)

func tlsTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		TLSClientConfig:     config,
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: idleConnections,
	}
}

func clientTLS(settings lxd.Connection, host string, env driver.Env) (*tls.Config, error) {
	config, err := serverTLS(settings, host)
	if err != nil {
		return nil, err
	}
	if settings.Cert == "" {
		if settings.Cert, settings.Key = lxcFile("client.crt"), lxcFile("client.key"); settings.Cert == "" || settings.Key == "" {
			return config, nil
		}
	}
	return config, env.PresentCertificate(config, settings.Cert, settings.Key)
}

// serverTLS returns the configuration that decides whether to trust a server. LXD's own
// certificate is self-signed and seldom names the host, so a pinned one is compared, not verified.
func serverTLS(settings lxd.Connection, host string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true} // VerifyConnection does it
	if settings.Insecure() {
		return config, nil
	}
	var pinned string
	options := x509.VerifyOptions{DNSName: host}
	if settings.ServerCert != "" {
		text, err := driver.ReadPEM("serverCert", settings.ServerCert)
		if err != nil {
			return nil, err
		}
		block, _ := pem.Decode(text)
		if options.Roots = x509.NewCertPool(); block == nil || !options.Roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("serverCert is not a PEM certificate\ncopy server.crt from the server")
		}
		pinned = fingerprint(block.Bytes)
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		presented := fingerprint(leaf.Raw)
		const compare = "compare it with certificate_fingerprint in lxc info on the server, and if they agree, "
		switch pin := settings.Pin(); {
		case pin != "" && pin != presented:
			return fmt.Errorf("its certificate has the fingerprint %s, not the pinned one\n%supdate fingerprint", presented, compare)
		case pin != "" || pinned == presented:
			return nil
		}
		options := options
		options.Intermediates = x509.NewCertPool()
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err := leaf.Verify(options)
		switch {
		case err == nil:
			return nil
		case pinned != "":
			return fmt.Errorf("its certificate has the fingerprint %s, and is not the pinned one\n%supdate serverCert", presented, compare)
		}
		return fmt.Errorf("its certificate, with the fingerprint %s, is not trusted\n%sset it as the connection's fingerprint", presented, compare)
	}
	return config, nil
}

func fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}
