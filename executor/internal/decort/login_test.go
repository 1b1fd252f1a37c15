package decort

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

func TestAVariablesCredentialGoesOnlyToItsServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the other server got %s", r.URL)
	}))
	defer other.Close()
	own := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer own.Close()
	refusal := fmt.Sprintf(" is for %s, so it is not sent to %s", own.URL, other.URL)
	for name, test := range map[string]struct {
		props       schema.Props
		unset, want string
	}{
		"another SSO":              {props: schema.Props{"oauth2": schema.Props{"ssoURL": other.URL}}, want: "DECORT_APP_SECRET" + refusal},
		"the SSO's token":          {props: schema.Props{"controller": other.URL}, want: "DECORT_APP_SECRET" + refusal},
		"a password":               {props: schema.Props{"controller": other.URL, "legacy": schema.Props{}}, want: "DECORT_PASSWORD" + refusal},
		"a token":                  {props: schema.Props{"controller": other.URL}, unset: "DECORT_APP_ID", want: "DECORT_JWT" + refusal},
		"no server beside it":      {props: schema.Props{"controller": other.URL}, unset: controllerVariable, want: "set DECORT_CONTROLLER_URL to its URL"},
		"a redirect of the login":  {props: schema.Props{"controller": own.URL + "/"}, want: "the SSO login with 307"},
		"a redirect of other work": {unset: "DECORT_APP_ID", want: "with 307"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range []string{"DECORT_APP_ID", "DECORT_APP_SECRET", "DECORT_JWT", "DECORT_USER", "DECORT_PASSWORD"} {
				t.Setenv(variable, "set")
			}
			t.Setenv(controllerVariable, own.URL)
			t.Setenv(ssoVariable, own.URL)
			if test.unset != "" {
				t.Setenv(test.unset, "")
			}
			s, err := Connect(t.Context(), schema.Connection{Props: test.props}, driver.Env{Conceal: func(string) {}})
			if err == nil {
				defer s.Close()
				_, err = s.Observe(t.Context(), nil)
			}
			if !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
