package decort

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// A login holds the credential that calls carry, and renews it.
type login struct {
	// request gets a new credential; its url is "" for a ready token.
	request request
	// inForm sends the credential as the field authkey, not as a bearer token.
	inForm  bool
	conceal func(string)

	mu         sync.Mutex
	credential string
	renewAt    time.Time
}

const (
	tokenLife = time.Hour

	controllerVariable = "DECORT_CONTROLLER_URL"
	ssoVariable        = "DECORT_OAUTH2_URL"
)

func newLogin(c decort.Connection, controller string, conceal func(string)) (*login, error) {
	if c.OAuth2 == nil && c.JWT == "" && c.Legacy == nil {
		switch {
		case os.Getenv("DECORT_APP_ID") != "":
			c.OAuth2 = &decort.OAuth2{}
		case os.Getenv("DECORT_JWT") != "":
			// A login that is neither of the others is by token.
		case os.Getenv("DECORT_USER") != "":
			c.Legacy = &decort.Legacy{}
		default:
			return nil, errors.New("no DECORT login: give the connection oauth2, jwt or legacy, or set DECORT_APP_ID, DECORT_JWT or DECORT_USER")
		}
	}
	l := &login{conceal: conceal}
	fields := loginFields{servers: map[string]string{controllerVariable: controller}}
	switch {
	case c.OAuth2 != nil:
		sso := fields.sso(c.OAuth2.SSOURL)
		l.request = request{name: "the SSO login", url: sso + "/v1/oauth/access_token", form: url.Values{
			"grant_type": {"client_credentials"}, "response_type": {"id_token"}, "validity": {fmt.Sprint(tokenLife.Seconds())},
			"client_id":     {fields.text(c.OAuth2.AppID, "oauth2.appID", "DECORT_APP_ID")},
			"client_secret": {fields.credential(c.OAuth2.AppSecret, "oauth2.appSecret", "DECORT_APP_SECRET")},
		}}
	case c.Legacy != nil:
		l.inForm = true
		l.request = request{name: "the login", url: controller + apiPrefix + "user/authenticate", form: url.Values{
			"username": {fields.text(c.Legacy.Username, "legacy.username", "DECORT_USER")},
			"password": {fields.credential(c.Legacy.Password, "legacy.password", "DECORT_PASSWORD")},
		}}
	default:
		l.credential = strings.TrimSpace(fields.credential(c.JWT, "jwt", "DECORT_JWT"))
	}
	if len(fields.missing) > 0 {
		return nil, fmt.Errorf("the DECORT login lacks %s", strings.Join(fields.missing, ", "))
	}
	if fields.misdirected != nil {
		return nil, fields.misdirected
	}
	conceal(cmp.Or(l.credential, l.request.form.Get("client_secret"), l.request.form.Get("password")))
	return l, nil
}

// loginFields fills in from the variables what a connection leaves out.
type loginFields struct {
	// servers are the URLs that get the credential, or the token that it buys, by the variable that could name each.
	servers     map[string]string
	missing     []string
	misdirected error
}

func (f *loginFields) text(value, field, variable string) string {
	value = cmp.Or(value, os.Getenv(variable))
	if value == "" {
		f.missing = append(f.missing, field+" (or "+variable+")")
	}
	return value
}

func (f *loginFields) sso(value string) string {
	sso := decort.ParseURL(cmp.Or(value, os.Getenv(ssoVariable)))
	if sso == nil {
		f.missing = append(f.missing, "an http or https URL in oauth2.ssoURL (or "+ssoVariable+")")
		return ""
	}
	f.servers[ssoVariable] = sso.String()
	return sso.String()
}

// credential lets a variable's credential go only to the servers that the variables name.
func (f *loginFields) credential(value, field, variable string) string {
	if value != "" {
		return value
	}
	for _, serverVariable := range schema.SortedKeys(f.servers) {
		found := driver.Credential{Name: variable, Server: os.Getenv(serverVariable)}
		if err := found.CheckDestination(f.servers[serverVariable]); err != nil {
			f.misdirected = fmt.Errorf("%w\nif it is meant for that server, set %s to its URL, or write %s: \"${{ secret.env.%s }}\" in the connection",
				err, serverVariable, field, variable)
			break
		}
	}
	return f.text(value, field, variable)
}

func (l *login) renewable() bool { return l.request.url != "" }

// current returns a credential other than the rejected one, if there can be one. Callers that come together share one login.
func (l *login) current(ctx context.Context, c cloud, rejected string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stillGood := l.credential != rejected && time.Now().Before(l.renewAt)
	if !l.renewable() || stillGood {
		return l.credential, nil
	}
	body, err := c.send(ctx, l.request, c.readLimit())
	if refused(err) {
		return "", fmt.Errorf("%w: check the connection's credentials", &loginError{err.Error()})
	} else if err != nil {
		return "", err
	}
	credential := strings.Trim(strings.TrimSpace(string(body)), `"`)
	if credential == "" || strings.ContainsFunc(credential, func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII }) {
		return "", &loginError{l.request.name + " was not answered with a token: check its URL"}
	}
	l.conceal(credential)
	l.credential, l.renewAt = credential, time.Now().Add(lifeOf(credential)*4/5)
	return credential, nil
}

// A loginError hides the status of the reply, which is not about the call that needed the login.
type loginError struct{ text string }

func (e *loginError) Error() string { return e.text }

// lifeOf reads a JWT's expiry, without trusting a clock that says it has passed.
func lifeOf(token string) time.Duration {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct {
		Expiry int64 `json:"exp"`
	}
	_ = json.Unmarshal(data, &claims) // a legacy key has no claims
	if life := time.Until(time.Unix(claims.Expiry, 0)); life > 0 {
		return min(life, tokenLife)
	}
	return tokenLife
}
