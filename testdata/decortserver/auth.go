package decortserver

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ExpireTokens ends every login.
func (s *Server) ExpireTokens() {
	defer s.lock()()
	clear(s.tokens)
}

func (s *Server) ssoLogin(p params) reply {
	if p.Get("grant_type") != "client_credentials" || p.Get("response_type") != "id_token" {
		return refuse(http.StatusBadRequest, "wrong grant or response type")
	}
	if p.Get("client_id") != AppID || p.Get("client_secret") != AppSecret {
		return refuse(http.StatusUnauthorized, "unknown client")
	}
	expiry := time.Now().Add(cmp.Or(s.options.TokenLife, time.Duration(p.number("validity", 86400))*time.Second))
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"username":%q,"iss":"decs3o","exp":%d,"jti":"%d"}`, User, expiry.Unix(), s.nextID("token"))
	token := encode([]byte(`{"alg":"ES384"}`)) + "." + encode(claims) + "." + Marker
	s.tokens["bearer "+token] = expiry
	return text(token)
}

func (s *Server) legacyLogin(p params) reply {
	if p.Get("username") != User || p.Get("password") != Password {
		return refuse(http.StatusUnauthorized, "unknown user")
	}
	key := fmt.Sprintf("%s-%d", Marker, s.nextID("token"))
	s.tokens["authkey "+key] = time.Now().Add(cmp.Or(s.options.TokenLife, 24*time.Hour))
	return value(key)
}

// authorized prefers a key to the header: with a legacy login, the vendor's SDK sends both to k8s/create, and keeps the key's quotes.
func (s *Server) authorized(r *http.Request, values url.Values) bool {
	credential := r.Header.Get("Authorization")
	if values.Has("authkey") {
		credential = "authkey " + strings.Trim(values.Get("authkey"), `"`)
	} else if !strings.HasPrefix(credential, "bearer ") {
		return false
	}
	return credential == "bearer "+JWT || time.Now().Before(s.tokens[credential])
}
