package driver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// PresentCertificate has a client present a connection's cert and key.
func (env Env) PresentCertificate(config *tls.Config, cert, key string) error {
	certText, errCert := ReadPEM("cert", cert)
	keyText, errKey := ReadPEM("key", key)
	if err := errors.Join(errCert, errKey); err != nil {
		return err
	}
	env.Conceal(string(keyText))
	pair, err := tls.X509KeyPair(certText, keyText)
	if err != nil {
		return fmt.Errorf("cert and key are not a certificate and its unencrypted key: %w", err)
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return nil
}

// TrustAuthorities has a client trust a connection's caCert, if it has one, in place of the system's authorities.
func TrustAuthorities(config *tls.Config, caCert string) error {
	if caCert == "" {
		return nil
	}
	text, err := ReadPEM("caCert", caCert)
	config.RootCAs = x509.NewCertPool()
	if err == nil && !config.RootCAs.AppendCertsFromPEM(text) {
		return errors.New("caCert holds no PEM certificate")
	}
	return err
}

// ReadPEM returns the PEM text that a connection's field holds, or that is in the file it names.
func ReadPEM(field, value string) ([]byte, error) {
	if schema.IsPEM(value) {
		return []byte(value), nil
	}
	path, err := ExpandHome(value)
	if err != nil {
		return nil, err
	}
	text, err := maxsize.Settings.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is neither PEM text nor a file that can be read: %w", field, err)
	}
	return text, nil
}

// ExpandHome replaces the ~ that a path may start with.
func ExpandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot expand %s: %w", path, err)
	}
	return filepath.Join(home, rest), nil
}
