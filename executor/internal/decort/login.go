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

const tokenLife = time.Hour

func newLogin(c decort.Connection, controller string, conceal func(string)) (*login, error) {
	if c.OAuth2 == nil && c.JWT == "" && c.Legacy == nil {
		switch {
		case os.Getenv("DECORT_APP_ID") != "":
			c.OAuth2 = &decort.OAuth2{}
		case os.Getenv("DECORT_JWT") != "":
			c.JWT = os.Getenv("DECORT_JWT")
		case os.Getenv("DECORT_USER") != "":
			c.Legacy = &decort.Legacy{}
		default:
			return nil, errors.New("no DECORT login: give the connection oauth2, jwt or legacy, or set DECORT_APP_ID, DECORT_JWT or DECORT_USER")
		}
	}
	var missing []string
	setting := func(value, field, variable string) string {
		if value = cmp.Or(value, os.Getenv(variable)); value == "" {
			missing = append(missing, field+" (or "+variable+")")
		}
		return value
	}
	l := &login{conceal: conceal}
	switch {
	case c.OAuth2 != nil:
		sso := decort.ParseURL(cmp.Or(c.OAuth2.SSOURL, os.Getenv("DECORT_OAUTH2_URL")))
		if sso == nil {
			missing, sso = append(missing, "an http or https URL in oauth2.ssoURL (or DECORT_OAUTH2_URL)"), &url.URL{}
		}
		l.request = request{name: "the SSO login", url: sso.String() + "/v1/oauth/access_token", form: url.Values{
			"grant_type": {"client_credentials"}, "response_type": {"id_token"}, "validity": {fmt.Sprint(tokenLife.Seconds())},
			"client_id":     {setting(c.OAuth2.AppID, "oauth2.appID", "DECORT_APP_ID")},
			"client_secret": {setting(c.OAuth2.AppSecret, "oauth2.appSecret", "DECORT_APP_SECRET")},
		}}
	case c.Legacy != nil:
		l.inForm = true
		l.request = request{name: "the login", url: controller + apiPrefix + "user/authenticate", form: url.Values{
			"username": {setting(c.Legacy.Username, "legacy.username", "DECORT_USER")},
			"password": {setting(c.Legacy.Password, "legacy.password", "DECORT_PASSWORD")},
		}}
	default:
		l.credential = strings.TrimSpace(c.JWT)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the DECORT login lacks %s", strings.Join(missing, ", "))
	}
	conceal(cmp.Or(l.credential, l.request.form.Get("client_secret"), l.request.form.Get("password")))
	return l, nil
}

func (l *login) renewable() bool { return l.request.url != "" }

// current returns a credential other than the rejected one, if there can be one. Callers that come together share one login.
func (l *login) current(ctx context.Context, c cloud, rejected string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.renewable() || l.credential != rejected && time.Now().Before(l.renewAt) {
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
