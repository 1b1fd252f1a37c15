//go:build lab

package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestLabImportOpenStack(t *testing.T) {
	t.Parallel()
	runScripts(t, "import-openstack", withOpenStack(testscript.Params{}))
}

func TestLabImportLXD(t *testing.T) {
	t.Parallel()
	runScripts(t, "import-lxd", testscript.Params{Setup: setUpLXD})
}
