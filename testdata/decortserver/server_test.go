package decortserver

import (
	"net/http"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	s := New(Options{})
	defer s.Close()
	s.Add(Cluster{Name: "started"})
	s.Add(Cluster{Name: "stopped", TechStatus: "STOPPED"})
	s.Add(Cluster{Name: "busy", Status: "DISABLING"})
	for call, want := range map[string]int{
		"k8s/get?k8sId=101":              http.StatusOK,
		"k8s/get?k8sId=999":              http.StatusNotFound,
		"k8s/get":                        http.StatusBadRequest,
		"k8s/get?k8sId=one":              http.StatusBadRequest,
		"k8s/get?k8sId=101&verbose=true": http.StatusBadRequest,
		"k8s/Get?k8sId=101":              http.StatusBadRequest,
		"k8s/start?k8sId=101":            http.StatusConflict,
		"k8s/restore?k8sId=101":          http.StatusConflict,
		"k8s/workersGroupDelete?k8sId=101&workersGroupId=202":  http.StatusConflict,
		"k8s/workersGroupAdd?k8sId=102&name=new":               http.StatusConflict,
		"k8s/workersGroupAdd?k8sId=101&name=new&taints=broken": http.StatusBadRequest,
		"k8s/delete?k8sId=103&permanently=False":               http.StatusConflict,
		"rg/get?rgId=20":                                       http.StatusForbidden,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+apiPrefix+call, strings.NewReader(""))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "bearer "+JWT)
		reply, err := s.http.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%s: status %d, want %d", call, reply.StatusCode, want)
		}
	}
	if got := len(s.Violations()); got != 10 {
		t.Errorf("%d violations, want 10: %q", got, s.Violations())
	}
}
