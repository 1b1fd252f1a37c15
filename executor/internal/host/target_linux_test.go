package host

import (
	"strings"
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

func TestPropsThatDoNotDecodeAreNotTakenForTheOwnNamespace(t *testing.T) {
	target := &driver.Target{Address: "br0", Want: &schema.Resource{Name: "br0", Props: schema.Props{"netns": "caf\xe9"}}}
	if _, err := (&session{machine: &machine{}}).Observe(t.Context(), []*driver.Target{target}); err == nil || !strings.Contains(err.Error(), "cannot read the fields of br0") {
		t.Errorf("got %v", err)
	}
}
