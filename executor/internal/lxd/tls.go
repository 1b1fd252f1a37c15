package lxd

import (
	"crypto/tls"
	"errors"
	"fmt"

	lxdclient "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared"

	"github.com/plan/plan/executor/internal/driver"
)

const compareFingerprint = "compare it with certificate_fingerprint in lxc info on the server, and if they agree, "

// tlsArgs reads the certificates that an endpoint names.
func (e endpoint) tlsArgs(env driver.Env) (*lxdclient.ConnectionArgs, error) {
	args := &lxdclient.ConnectionArgs{InsecureSkipVerify: e.Insecure()}
	var errs []error
	read := func(field, value string) string {
		if value == "" {
			return ""
		}
		text, err := driver.ReadPEM(field, value)
		errs = append(errs, err)
		return string(text)
	}
	args.TLSClientCert, args.TLSClientKey, args.TLSCA = read("cert", e.Cert), read("key", e.Key), read("client.ca", e.authority)
	if !e.Insecure() {
		args.TLSServerCert = read("serverCert", e.ServerCert)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if args.TLSClientKey != "" {
		env.Conceal(args.TLSClientKey)
		if _, err := tls.X509KeyPair([]byte(args.TLSClientCert), []byte(args.TLSClientKey)); err != nil {
			return nil, fmt.Errorf("cert and key are not a certificate and its unencrypted key: %w", err)
		}
	}
	if _, err := shared.ParseCert([]byte(args.TLSServerCert)); err != nil && args.TLSServerCert != "" {
		return nil, errors.New("serverCert is not a PEM certificate\ncopy server.crt from the server")
	}
	return args, nil
}

func (t *transport) checkPin(state tls.ConnectionState) error {
	if presented := shared.CertFingerprint(state.PeerCertificates[0]); presented != t.pin {
		return fmt.Errorf("its certificate has the fingerprint %s, not the pinned one\n%supdate fingerprint", presented, compareFingerprint)
	}
	return nil
}

// explainCertificate says how to trust a server whose certificate was not accepted. It returns any other error as it is.
func (e endpoint) explainCertificate(err error) error {
	untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	presented := shared.CertFingerprint(untrusted.UnverifiedCertificates[0])
	switch {
	case e.ServerCert != "" && e.Remote != "":
		return fmt.Errorf("its certificate has the fingerprint %s, and is not the one saved for the remote\n%sadd the remote again", presented, compareFingerprint)
	case e.ServerCert != "":
		return fmt.Errorf("its certificate has the fingerprint %s, and is not the pinned one\n%supdate serverCert", presented, compareFingerprint)
	}
	return fmt.Errorf("its certificate, with the fingerprint %s, is not trusted\n%sset it as the connection's fingerprint", presented, compareFingerprint)
}
