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
		"k8s/get?k8sId=0":                        http.StatusBadRequest,
		"k8s/update?k8sId=101&desc=":             http.StatusBadRequest,
		"k8s/delete?k8sId=101":                   http.StatusBadRequest,
		"k8s/delete?k8sId=101&permanently=False": http.StatusBadRequest,
		"k8s/create?name=a&rgId=10&k8ciId=5&workerGroupName=main&networkPlugin=flannel": http.StatusBadRequest,
		"k8s/delete?k8sId=103&permanently=false":                                        http.StatusConflict,
		"rg/get?rgId=20":                                                                http.StatusForbidden,
	} {
		path, form, _ := strings.Cut(call, "?")
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+apiPrefix+path, strings.NewReader(form))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "bearer "+JWT)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Accept", "application/json")
		reply, err := s.http.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%s: status %d, want %d", call, reply.StatusCode, want)
		}
	}
	if got := len(s.Violations()); got != 15 {
		t.Errorf("%d violations, want 15: %q", got, s.Violations())
	}
}
