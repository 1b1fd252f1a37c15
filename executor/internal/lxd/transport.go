package lxd

import (
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"

	lxdclient "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
)

// idleConnections is above any sensible --parallel, so that no request pays for a handshake twice.
const idleConnections = 100

// A transport wraps that of LXD's client, which turns keep-alives off, follows redirects with its credentials and drops Retry-After.
type transport struct {
	inner *http.Transport
	// pin is the fingerprint that the server's certificate must have, or "".
	pin string
	// login is nil unless requests carry a token.
	login *login
}

func (t *transport) wrap(inner *http.Transport) lxdclient.HTTPTransporter {
	t.inner = inner
	// Keep-alives stay off on a socket. A pool may hold a connection that has sent nothing,
	// and LXD accepts no other, from any client, until that one does.
	if config := inner.TLSClientConfig; config != nil {
		inner.DisableKeepAlives, inner.MaxIdleConnsPerHost = false, idleConnections
		// The client's own dialler takes no deadline for the handshake.
		inner.DialTLSContext, inner.DialContext = nil, (&net.Dialer{Timeout: connectTimeout}).DialContext
		inner.TLSHandshakeTimeout, config.MinVersion = connectTimeout, tls.VersionTLS12
		if t.pin != "" {
			config.InsecureSkipVerify, config.VerifyConnection = true, t.checkPin
		}
	}
	return t
}

// Transport implements [lxdclient.HTTPTransporter].
func (t *transport) Transport() *http.Transport { return t.inner }

// RoundTrip implements [http.RoundTripper].
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	send := driver.LimitedTransport{Inner: t.inner}.RoundTrip
	if t.login != nil {
		send = t.login.authorize(send)
	}
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	fromDaemon := response.Header.Get("Content-Type") == "application/json"
	redirects := response.StatusCode/100 == 3
	busy := driver.IsTransient(driver.FromHTTP(errors.ErrUnsupported, response.StatusCode, nil)) &&
		(response.StatusCode != http.StatusInternalServerError || !fromDaemon)
	failedOnTheWay := response.StatusCode >= http.StatusBadRequest && !fromDaemon
	if !redirects && !busy && !failedOnTheWay {
		return response, nil
	}
	defer response.Body.Close()
	var reply api.Response
	if json.UnmarshalRead(response.Body, &reply) != nil || reply.Error == "" {
		err = fmt.Errorf("the answer to %s %s is not LXD's (HTTP %s)", request.Method, request.URL.Path, response.Status)
	} else {
		err = &refusal{response.StatusCode, reply.Error}
	}
	return nil, driver.FromHTTP(err, response.StatusCode, response.Header)
}
