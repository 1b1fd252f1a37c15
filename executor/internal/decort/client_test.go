package decort

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// A list that cannot be read whole must never pass for one without the cluster.
func TestBrokenListIsAnError(t *testing.T) {
	const secret = "hunter2"
	for name, test := range map[string]struct{ first, later, want string }{
		"pages that do not advance": {`{"data": [{"id": 1}], "entryCount": 2}`, `{"data": [{"id": 1}], "entryCount": 2}`, "its pages hold only 1"},
		"pages that end early":      {`{"data": [{"id": 1}], "entryCount": 2}`, `{"data": [], "entryCount": 2}`, "its pages hold only 1"},
		"a list that changes":       {`{"data": [{"id": 1}], "entryCount": 3}`, `{"data": [{"id": 3}], "entryCount": 2}`, "changed while it was read"},
		"another object":            {`{"error": "` + secret + `"}`, "", "is not a list"},
		"a web page":                {"<html>" + secret, "", "not of the expected shape"},
		"a wrong type":              {`[{"id": "` + secret + `"}]`, "", "not of the expected shape"},
		"a null entry":              {`[null]`, "", "not of the expected shape"},
		"nothing":                   {"", "", "not of the expected shape"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, map[bool]string{true: test.first, false: test.later}[r.FormValue("page") == ""])
			}))
			defer server.Close()
			connection := schema.Connection{Props: schema.Props{"controller": server.URL, "jwt": "token"}}
			s, err := Connect(t.Context(), connection, driver.Env{Conceal: func(string) {}})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			if _, err := s.Observe(t.Context(), nil); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v, want an error that says %q and quotes nothing", err, test.want)
			}
		})
	}
}

func TestTaskResultShapes(t *testing.T) {
	for result, want := range map[string]string{`42`: "42", `"42"`: "42", `[42, "x"]`: "42", `12345678`: "12345678", `""`: "", `null`: "", `[]`: "", `true`: ""} {
		var got task
		if err := decode("tasks/get", []byte(`{"result": `+result+`}`), &got); err != nil || got.clusterID() != want {
			t.Errorf("result %s: got %q and %v, want %q", result, got.clusterID(), err, want)
		}
	}
}

func TestRepliesAreReadInAnyCase(t *testing.T) {
	for _, name := range []string{"consumed", "Consumed"} {
		var got consumption
		if err := decode("rg/getResourceConsumption", []byte(`{"`+name+`": {"cpu": 6}}`), &got); err != nil || got.Consumed.CPUs != 6 {
			t.Errorf("%s: got %v CPUs and %v, want 6", name, got.Consumed.CPUs, err)
		}
	}
}
