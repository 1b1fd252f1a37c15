package lxd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"

	lxdclient "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared"
	"github.com/golang-jwt/jwt/v5"
	"github.com/zitadel/oidc/v3/pkg/client/rp"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/maxsize"
)

const bearerVariable = "LXD_AUTH_BEARER_TOKEN"

// bearerToken returns the token in the environment if it is meant for the endpoint, and the fingerprint of the server that issued it.
// One that names no server goes only to a remote, whose address is the user's own.
func (e endpoint) bearerToken(serverCert string) (token, issuer string) {
	token = os.Getenv(bearerVariable)
	var claims lxdclient.ClientBearerTokenClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ServerFingerprint == "" {
		if e.Remote == "" {
			return "", ""
		}
		return token, ""
	}
	known := e.Pin()
	if saved, err := shared.CertFingerprintStr(serverCert); err == nil {
		known = cmp.Or(known, saved)
	}
	if known != "" && known != claims.ServerFingerprint {
		return "", ""
	}
	return token, claims.ServerFingerprint
}

// A login is the OIDC session that lxc or incus saved for a remote. LXD's client would renew it
// from several goroutines at once, and failing that print to standard output and open a browser.
type login struct {
	remote, path string
	conceal      func(string)

	mu     sync.Mutex
	tokens oidc.Tokens[*oidc.IDTokenClaims]
}

func loadLogin(remote, path string, env driver.Env) (*login, error) {
	l := &login{remote: remote, path: path, conceal: env.Conceal}
	data, err := maxsize.Settings.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &l.tokens)
	}
	if err == nil && l.tokens.Token == nil {
		err = errors.New("it holds no token")
	}
	if err != nil {
		return nil, l.logInAgain(err)
	}
	l.conceal(l.tokens.AccessToken)
	l.conceal(l.tokens.RefreshToken)
	return l, nil
}

func (l *login) logInAgain(cause error) error {
	return fmt.Errorf("the saved login of the remote %q cannot be used: %s\nlog in by running  lxc list %s:  or the same with incus", l.remote, cause.Error(), l.remote)
}

type sender func(*http.Request) (*http.Response, error)

// authorize returns a sender that adds the access token, and renews it once if it is refused.
func (l *login) authorize(send sender) sender {
	return func(request *http.Request) (*http.Response, error) {
		l.mu.Lock()
		token := l.tokens.AccessToken
		l.mu.Unlock()
		response, err := send(withToken(request, token))
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		response.Body.Close()
		if token, err = l.renew(request.Context(), token, response.Header); err != nil {
			return nil, l.logInAgain(err)
		}
		again := withToken(request, token)
		if request.GetBody != nil {
			if again.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		return send(again)
	}
}

func withToken(request *http.Request, token string) *http.Request {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

// renew returns a newer access token than the refused one, from the provider that the server's answer names.
func (l *login) renew(ctx context.Context, refused string, answer http.Header) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tokens.AccessToken != refused {
		return l.tokens.AccessToken, nil
	}
	header := func(name string) string {
		return cmp.Or(answer.Get("X-LXD-OIDC-"+name), answer.Get("X-Incus-OIDC-"+name))
	}
	if l.tokens.RefreshToken == "" || header("issuer") == "" {
		return "", errors.New("it has expired")
	}
	client := &http.Client{Transport: driver.LimitedTransport{Inner: http.DefaultTransport.(*http.Transport)}, CheckRedirect: driver.CheckRedirect}
	provider, err := rp.NewRelyingPartyOIDC(ctx, header("issuer"), header("clientid"), "", "", nil, rp.WithHTTPClient(client))
	if err != nil {
		return "", err
	}
	renewed, err := rp.RefreshTokens[*oidc.IDTokenClaims](ctx, provider, l.tokens.RefreshToken, "", "")
	if err != nil {
		return "", err
	}
	l.conceal(renewed.AccessToken)
	l.conceal(renewed.RefreshToken)
	renewed.RefreshToken = cmp.Or(renewed.RefreshToken, l.tokens.RefreshToken)
	l.tokens.Token = renewed.Token
	// The provider may have spent the old refresh token, which would log the user out of lxc too.
	data, err := json.Marshal(l.tokens)
	if err == nil {
		err = os.WriteFile(l.path, data, 0o600)
	}
	return renewed.AccessToken, err
}
