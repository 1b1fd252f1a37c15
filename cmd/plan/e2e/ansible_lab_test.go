//go:build lab

package e2e

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLabAnsible runs plays with Ansible and as their conversions, and compares what LXD then lists.
// lab.yml has the variables url and project, which lead to the script's share of the lab.
func TestLabAnsible(t *testing.T) {
	commands := lxdCommands()
	commands["listing"] = listingCommand
	runScripts(t, "ansible", testscript.Params{Cmds: commands, Setup: func(env *testscript.Env) error {
		if err := setUpLXD(env); err != nil {
			return err
		}
		env.Vars = append(env.Vars, "HOME="+env.WorkDir, "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1", "ANSIBLE_REMOTE_TMP="+filepath.Join(env.WorkDir, ".ansible"))
		variables := fmt.Sprintf("url: unix:%s/unix.socket\nproject: %s\n", env.Getenv("LXD_DIR"), env.Getenv("PROJECT"))
		return os.WriteFile(filepath.Join(env.WorkDir, "lab.yml"), []byte(variables), 0o600)
	}})
}

// A listedByLXD is a project, a profile or an instance.
type listedByLXD struct {
	Name        string                       `json:"name"`
	Description string                       `json:"description"`
	Status      string                       `json:"status,omitempty"`
	Type        string                       `json:"type,omitempty"`
	Ephemeral   bool                         `json:"ephemeral,omitzero"`
	Profiles    []string                     `json:"profiles,omitempty"`
	Config      map[string]string            `json:"config"`
	Devices     map[string]map[string]string `json:"devices"`
}

// listing PROJECT prints a project with its profiles and instances, but for LXD's volatile keys and plan's mark.
func listingCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: listing PROJECT")
	}
	server := ts.Value(lxdLabKey{}).(*lxdLab).fronts["a"]
	all := make([]listedByLXD, 1)
	ts.Check(server.call(http.MethodGet, "/1.0/projects/"+args[0], "", &all[0]))
	for _, collection := range []string{"profiles", "instances"} {
		var objects []listedByLXD
		ts.Check(server.call(http.MethodGet, "/1.0/"+collection+"?recursion=1&project="+args[0], "", &objects))
		slices.SortFunc(objects, func(a, b listedByLXD) int { return strings.Compare(a.Name, b.Name) })
		all = append(all, objects...)
	}
	for _, object := range all {
		maps.DeleteFunc(object.Config, func(key, _ string) bool {
			return strings.HasPrefix(key, "volatile.") || strings.HasPrefix(key, "user.plan.")
		})
	}
	ts.Check(json.MarshalWrite(ts.Stdout(), all, json.Deterministic(true), jsontext.Multiline(true)))
}
