package driver

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// A Credential is a password, token or key together with the server that it was written for.
type Credential struct {
	// Name says where it was found, such as a variable's name.
	Name string
	// Server is the URL that was written beside it, or "" if there is none.
	Server string
}

// CheckDestination refuses any URL but one of the credential's own server. A driver asks it
// whenever a credential and a URL come from different places, since a pull request may have written one of them.
func (c Credential) CheckDestination(destination string) error {
	to := originOf(destination)
	switch own := originOf(c.Server); {
	case own == "":
		return fmt.Errorf("%s is not sent to %s, since nothing says that it is meant for that server", c.Name, to)
	case own != to:
		return fmt.Errorf("%s is for %s, so it is not sent to %s", c.Name, own, to)
	}
	return nil
}

// originOf returns a URL's scheme, host and port in one spelling, or "" if it has no host.
func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPort)
}

const mostRedirects = 10

// CheckRedirect is for an [http.Client] whose requests carry a credential.
// It follows a redirect only on the same server, and only if the request stays what it was.
func CheckRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	credential := Credential{Name: "the request's credential", Server: first.URL.String()}
	err := credential.CheckDestination(next.URL.String())
	switch {
	case err != nil:
		return fmt.Errorf("the server redirects: %w\nif that is its real address, correct the cloud's settings or its catalog", err)
	case next.Method != first.Method:
		// The reply to that request would pass for the success of this one.
		return fmt.Errorf("the server redirects a %s as a %s\ncorrect its address in the cloud's settings or its catalog", first.Method, next.Method)
	case len(earlier) >= mostRedirects:
		return errors.New("the server redirects in a loop")
	}
	return nil
}
