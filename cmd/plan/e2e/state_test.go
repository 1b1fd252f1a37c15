package e2e

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/testdata/decortserver"
)

// TestStateRuns runs the scripts about live execs on SQLite. The lab runs them on PostgreSQL.
func TestStateRuns(t *testing.T) {
	runWithHeldCreates(t, "state/runs", testscript.Params{})
	runWithHeldCreates(t, "state/sqlite", testscript.Params{})
}

// A heldCreate is a cloud that makes a cluster and then withholds the reply, so that an exec stays live.
type heldCreate struct {
	*decortserver.Server
	reached chan struct{}
	release func()
}

type heldCreateKey struct{}

// runWithHeldCreates gives each script a DECORT cloud, the spec shop.cue, and these commands:
//
//	hold NAME     withholds the reply to the next create of that cluster
//	held          waits until a reply is being withheld
//	release       sends it
//	clusters ...  checks the names of the clusters outside the recycle bin, oldest first
func runWithHeldCreates(t *testing.T, area string, params testscript.Params) {
	spec, err := os.ReadFile(filepath.Join(scriptDir("state"), "shop.cue"))
	if err != nil {
		t.Fatal(err)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		cloud := &heldCreate{Server: decortserver.New(decortserver.Options{}), release: func() {}}
		env.Values[heldCreateKey{}], env.Vars = cloud, append(env.Vars, cloud.Env()...)
		env.Setenv("PLAN_STATE", ".plan/state.db")
		env.Defer(func() { cloud.release(); cloud.Close() })
		if err := os.WriteFile(filepath.Join(env.WorkDir, "shop.cue"), spec, 0o600); err != nil || setup == nil {
			return err
		}
		return setup(env)
	}
	cloudOf := func(ts *testscript.TestScript) *heldCreate { return ts.Value(heldCreateKey{}).(*heldCreate) }
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"hold":    func(ts *testscript.TestScript, _ bool, args []string) { cloudOf(ts).hold(args[0]) },
		"release": func(ts *testscript.TestScript, _ bool, _ []string) { cloudOf(ts).release() },
		"held": func(ts *testscript.TestScript, _ bool, _ []string) {
			select {
			case <-cloudOf(ts).reached:
			case <-time.After(time.Minute):
				ts.Fatalf("the create never came")
			}
		},
		"clusters": func(ts *testscript.TestScript, _ bool, args []string) {
			var names []string
			for _, cluster := range cloudOf(ts).Clusters() {
				if cluster.Status != "DELETED" && cluster.Status != "DESTROYED" {
					names = append(names, cluster.Name)
				}
			}
			if got, want := strings.Join(names, " "), strings.Join(args, " "); got != want {
				ts.Fatalf("the clusters are %q, want %q", got, want)
			}
		},
	}
	maps.Copy(commands, params.Cmds)
	params.Cmds = commands
	runScripts(t, area, params)
}

func (c *heldCreate) hold(name string) {
	reached, released := make(chan struct{}), make(chan struct{})
	c.reached, c.release = reached, sync.OnceFunc(func() { close(released) })
	arrive := sync.OnceFunc(func() { close(reached) })
	c.Intercept(func(call decortserver.Call) decortserver.Fault {
		if call.Path == "k8s/create" && call.Phase == decortserver.After && call.Params.Get("name") == name {
			arrive()
			<-released
		}
		return decortserver.Fault{}
	})
}

// TestSpoiledExports spoils a real export in a few places. Whatever reads it may refuse it, and must not panic.
func TestSpoiledExports(t *testing.T) {
	fixtures := filepath.Join(repoRoot, "testdata", "format1")
	sound, err := os.ReadFile(filepath.Join(fixtures, "export.json"))
	if err != nil {
		t.Fatal(err)
	}
	export := filepath.Join(t.TempDir(), "export.json")
	junk := []any{nil, "", "x", "a/b~1", "absent", "lxd.instance", "${{ a.b }}", 0, -1, 7, true, []any{}, []any{nil}, []any{schema.Props{}}, schema.Props{}}
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		var document any
		if err := json.Unmarshal(sound, &document); err != nil {
			t.Fatal(err)
		}
		for range 1 + random.IntN(2) {
			places := placesIn(document)
			places[random.IntN(len(places))](schema.ValueOf(junk[random.IntN(len(junk))]))
		}
		spoiled, err := schema.Encode(document)
		if err == nil {
			err = os.WriteFile(export, spoiled, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range []string{
			"status", "history", "output", "state export", "compile " + filepath.Join(fixtures, "spec.cue"),
			"compile --op destroy", "compile --op rollback", "compile --op suspend", "compile --op resume", "compile --op abandon",
		} {
			var out bytes.Buffer
			if status := cli.Run(append(strings.Fields(line), "--state", export), nil, &out, &out); status > exitError {
				t.Fatalf("plan %s: exit status %d\n%s", line, status, &out)
			}
		}
	}
}

// placesIn returns a setter for each value inside a JSON document.
func placesIn(value any) (places []func(any)) {
	switch v := value.(type) {
	case schema.Props:
		for _, key := range schema.SortedKeys(v) {
			places = append(append(places, func(to any) { v[key] = to }), placesIn(v[key])...)
		}
	case []any:
		for i := range v {
			places = append(append(places, func(to any) { v[i] = to }), placesIn(v[i])...)
		}
	}
	return places
}
