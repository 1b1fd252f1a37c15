package store

import (
	"fmt"
	"strings"
	"testing"
)

func TestPasswordIsNeverShown(t *testing.T) {
	for location, want := range map[string]string{
		"postgres://ops:hunter2@127.0.0.1:1/plan":                      "postgres://ops@127.0.0.1:1/plan",
		"postgresql://ops@127.0.0.1/plan?password=hunter2":             "postgresql://ops@127.0.0.1/plan",
		"postgres://127.0.0.1/plan?sslpassword=hunter2":                "postgres://127.0.0.1/plan",
		"postgres://ops:hunter2@127.0.0.1/plan?sslmode=odd":            "sslmode is invalid",
		"postgres://ops@127.0.0.1/plan?sslmode=odd&password=hunter2":   "sslmode is invalid",
		"postgres://ops:hunter2@127.0.0.1:port/plan":                   "not valid",
		"postgres://ops:%hunter2@127.0.0.1/plan":                       "in or after its password",
		"postgres://ops:12/hunter2@127.0.0.1/plan":                     "ambiguous",
		"postgres://ops:12?hunter2@127.0.0.1/plan":                     "ambiguous",
		"postgres://ops:12#hunter2@127.0.0.1/plan":                     "ambiguous",
		"postgres://ops:a@hunter2@127.0.0.1/plan":                      "ambiguous",
		"postgres://ops:hunter2/plan":                                  "not valid",
		"postgres://ops@127.0.0.1/plan&password=hunter2":               "must start with ?",
		"postgres://ops@127.0.0.1/plan;password=hunter2?sslmode=wrong": "must start with ?",
		"postgres:/ops:hunter2@127.0.0.1/plan":                         "must be a path",
		"Postgres://ops:hunter2@127.0.0.1/plan":                        "must be a path",
		" postgres://ops:hunter2@127.0.0.1/plan":                       "must be a path",
		"ops:hunter2@127.0.0.1/plan":                                   "must be a path",
		"mysql://ops:hunter2@127.0.0.1/plan":                           "must be a path",
		"host=127.0.0.1 password=hunter2":                              "must be a path",
	} {
		s, err := Open(location)
		shown := fmt.Sprint(err)
		if err == nil {
			shown = s.String()
		}
		if !strings.Contains(shown, want) || strings.Contains(shown, "hu") {
			t.Errorf("%s is shown as %q, want %q", location, shown, want)
		}
	}
}
