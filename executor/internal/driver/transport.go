package driver

import (
	"net/http"

	"github.com/plan/plan/schema/maxsize"
)

// A LimitedTransport keeps replies within their limit, also those that a client library reads.
type LimitedTransport struct{ Inner *http.Transport }

// Transport is how LXD's client asks for what is wrapped.
func (t LimitedTransport) Transport() *http.Transport { return t.Inner }

// CloseIdleConnections is what [http.Client.CloseIdleConnections] calls.
func (t LimitedTransport) CloseIdleConnections() { t.Inner.CloseIdleConnections() }

// RoundTrip implements [http.RoundTripper].
func (t LimitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Inner.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if isStream := response.StatusCode == http.StatusSwitchingProtocols; !isStream {
		response.Body = maxsize.Reply.Reader(response.Body)
	}
	return response, nil
}
