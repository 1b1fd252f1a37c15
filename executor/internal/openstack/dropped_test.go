package openstack

import (
	"strings"
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// The session has no services, so a driver that went on would panic.
func TestPropsThatDoNotDecodeReachNoKindWithAStruct(t *testing.T) {
	s := &session{}
	for _, kind := range []string{openstack.NetworkKind, openstack.ServerKind} {
		target := driver.Target{Address: "a", Kind: kind, Want: &schema.Resource{Kind: kind, Props: schema.Props{"description": "caf\xe9"}}}
		step := &driver.Step{Target: target, Action: &schema.Action{Verb: schema.Update}}
		_, errObserve := s.Observe(t.Context(), []*driver.Target{&target})
		_, errAct := s.Act(t.Context(), step)
		for _, err := range []error{errObserve, s.Prepare(t.Context(), []*driver.Step{step})[0], errAct} {
			if err == nil || !strings.Contains(err.Error(), "cannot read the fields of a") {
				t.Errorf("%s: got %v", kind, err)
			}
		}
	}
}

func TestALinkThatCannotBeReadDoesNotEndAListing(t *testing.T) {
	for _, body := range []string{`{"servers_links": {"rel": "next"}}`, `{"next": 1}`, `{"next": "http://[::1"}`} {
		if _, more, err := (collection[server]{many: "servers"}).nextMarker([]byte(body)); err == nil {
			t.Errorf("%s: more is %t, and there is no error", body, more)
		}
	}
}
