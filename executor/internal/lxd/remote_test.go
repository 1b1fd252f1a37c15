package lxd

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/plan/plan/schema/lxd"
)

func TestTheWorkingFolderDefinesNoRemote(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "")
	t.Setenv("LXD_CONF", "")
	config := &fstest.MapFile{Data: []byte("remotes: {prod: {addr: 'https://127.0.0.1:1'}}")}
	if err := os.CopyFS(".", fstest.MapFS{".config/lxc/config.yml": config}); err != nil {
		t.Fatal(err)
	}
	if settings, err := endpointOf(lxd.Connection{Remote: "prod"}); err == nil || !strings.Contains(err.Error(), `has no remote "prod"`) {
		t.Errorf("got %v, and the address %q", err, settings.Address)
	}
}
