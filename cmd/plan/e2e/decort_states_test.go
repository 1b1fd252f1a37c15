package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/testdata/decortserver"
)

// A decortStack is a stack with a cloud of its own, run in this process.
type decortStack struct {
	*testing.T
	*decortserver.Server
	dir string
	// connection holds more fields of the connection.
	connection string
}

func newDECORTStack(t *testing.T, server *decortserver.Server) *decortStack {
	s := &decortStack{T: t, Server: server, dir: t.TempDir()}
	s.write("secret", decortserver.AppSecret)
	t.Cleanup(func() {
		server.Close()
		if violations := server.Violations(); len(violations) > 0 {
			t.Errorf("the cloud refused %q", violations)
		}
		files, _ := filepath.Glob(s.path("state.db*"))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			s.holdsNoSecret(file, string(data))
		}
	})
	return s
}

func (s *decortStack) holdsNoSecret(what, text string) {
	if strings.Contains(text, decortserver.Marker) || strings.Contains(text, decortserver.AppSecret) {
		s.Errorf("%s holds a secret", what)
	}
}

func (s *decortStack) path(name string) string { return filepath.Join(s.dir, name) }

func (s *decortStack) write(name, text string) string {
	if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	return s.path(name)
}

// spec writes a spec of clusters and returns its path.
func (s *decortStack) spec(timeout, resources string) string {
	return s.write("spec.cue", fmt.Sprintf(`stack: "s"
connections: cloud: {
	kind: "decort", controller: %[1]q, oauth2: {ssoURL: %[1]q, appID: %[2]q, appSecret: %[3]q}
	%[4]s
}
resources: [string]: {kind: "decort.cluster", accountName: "acme", rgName: "prod", k8ciID: 5, timeout: %[5]q}
resources: {%[6]s}
`, s.URL, decortserver.AppID, "${{ secret.file."+s.path("secret")+" }}", s.connection, timeout, resources))
}

func (s *decortStack) try(args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = cli.Run(append(args, "--state", s.path("state.db")), strings.NewReader(""), &out, &errs)
	s.Logf("plan %s\n%s", args[0], errs.String())
	s.holdsNoSecret("the output of plan "+args[0], out.String()+errs.String())
	return status, out.String(), errs.String()
}

func (s *decortStack) run(args ...string) string {
	s.Helper()
	status, stdout, _ := s.try(args...)
	if status != 0 {
		s.Fatalf("plan %s: exit status %d\n%s", strings.Join(args, " "), status, s.Dump())
	}
	return stdout
}

func (s *decortStack) compile(args ...string) string {
	s.Helper()
	return s.write("plan.json", s.run(append([]string{"compile"}, args...)...))
}

func (s *decortStack) hasConverged(spec string) {
	s.Helper()
	s.run("compile", spec, "--exit-code")
	s.run("compile", spec, "--exit-code", "--live")
}

// shape describes the clusters of a name without their ids.
func (s *decortStack) shape(name string) string {
	var shapes []string
	for _, c := range s.Clusters() {
		if c.Name == name {
			shapes = append(shapes, clusterShape(c))
		}
	}
	return strings.Join(shapes, ", ")
}

func clusterShape(c decortserver.Cluster) string {
	if c.Status == "DESTROYED" || c.Status == "DELETED" {
		return c.Status
	}
	var groups []string
	for _, g := range c.Workers {
		groups = append(groups, fmt.Sprintf(" %s=%dx%d", g.Name, len(g.Nodes), g.CPU))
	}
	slices.Sort(groups)
	return strings.Replace(c.Status, "CREATED", "ENABLED", 1) + "/" + c.TechStatus + strings.Join(groups, "")
}

// TestDECORTStates takes a cluster in each status to each wanted state, by a live plan and by a worst-case one.
func TestDECORTStates(t *testing.T) {
	const running, stopped, disabled = "ENABLED/STARTED main=1x1", "ENABLED/STOPPED main=1x1", "DISABLED/STOPPED main=1x1"
	wanted := []string{`"running"`, `"stopped"`, `"disabled"`, `"present"`, `"absent"`, `"absent", permanent: true`}
	fromRunning := []string{running, stopped, disabled, running, "DELETED", "DESTROYED"}
	fromStopped := []string{running, stopped, disabled, stopped, "DELETED", "DESTROYED"}
	fromDisabled := []string{running, stopped, disabled, disabled, "DELETED", "DESTROYED"}
	fromDestroyed := []string{"DESTROYED, " + running, "DESTROYED, " + stopped, "DESTROYED, " + disabled, "DESTROYED, " + running, "DESTROYED", "DESTROYED"}
	rows := []struct {
		found, becomes string
		outcomes       []string
	}{
		{"", "", []string{running, stopped, disabled, running, "", ""}},
		{"CREATED/STARTED", "", fromRunning},
		{"CREATED/STOPPED", "", fromStopped},
		{"ENABLED/STARTED", "", fromRunning},
		{"ENABLED/STOPPED", "", fromStopped},
		{"DISABLED/STOPPED", "", fromDisabled},
		{"DELETED/STOPPED", "", fromStopped},
		{"DESTROYED/STOPPED", "", fromDestroyed},
		{"MODELED/STOPPED", "ENABLED/STARTED", fromRunning},
		{"CREATING/STARTING", "ENABLED/STARTED", fromRunning},
		{"ENABLED/STARTING", "ENABLED/STARTED", fromRunning},
		{"ENABLED/STOPPING", "ENABLED/STOPPED", fromStopped},
		{"ENABLING/STOPPED", "ENABLED/STOPPED", fromStopped},
		{"DISABLING/STARTED", "DISABLED/STOPPED", fromDisabled},
		{"RESTORING/STOPPED", "DISABLED/STOPPED", fromDisabled},
		{"DELETING/STARTED", "DELETED/STOPPED", fromStopped},
		{"DESTROYING/STARTED", "DESTROYED/STOPPED", fromDestroyed},
	}
	for column, state := range wanted {
		for _, live := range []bool{true, false} {
			t.Run(fmt.Sprint(state, " live=", live), func(t *testing.T) {
				t.Parallel()
				s := newDECORTStack(t, decortserver.New(decortserver.Options{}))
				var resources strings.Builder
				passing := map[int]string{}
				for i, row := range rows {
					fmt.Fprintf(&resources, "c%d: {adopt: true, workers: [{name: \"main\"}], state: %s}\n", i, state)
					if status, tech, exists := strings.Cut(row.found, "/"); exists {
						id := s.Add(decortserver.Cluster{Name: fmt.Sprint("c", i), Status: status, TechStatus: tech})
						passing[id] = row.becomes
					}
				}
				spec := s.spec("30s", resources.String())
				plan := s.compile(spec, fmt.Sprint("--live=", live))

				// The passing statuses outlast exec's first observation and a few more.
				var lists sync.Mutex
				left := 25
				settle := sync.OnceFunc(func() {
					for id, becomes := range passing {
						s.Edit(id, func(c *decortserver.Cluster) {
							if status, tech, passes := strings.Cut(becomes, "/"); passes && c.Status != "DELETED" && c.Status != "DESTROYED" {
								c.Status, c.TechStatus = status, tech
							}
						})
					}
				})
				s.Intercept(func(call decortserver.Call) decortserver.Fault {
					lists.Lock()
					defer lists.Unlock()
					if call.Path == "k8s/list" {
						if left--; left == 0 {
							settle()
						}
					}
					return decortserver.Fault{}
				})
				s.run("exec", plan)
				settle()
				s.Settle()
				for i, row := range rows {
					if got := s.shape(fmt.Sprint("c", i)); got != row.outcomes[column] {
						t.Errorf("from %q: got %q, want %q", row.found, got, row.outcomes[column])
					}
				}
				s.hasConverged(spec)
			})
		}
	}
}

// TestDECORTDialects runs one life of a cluster on each variant of the protocol.
func TestDECORTDialects(t *testing.T) {
	for name, options := range map[string]decortserver.Options{
		"bare lists":      {BareLists: true, TaskResult: "string", EmptyGet: true},
		"pages from one":  {PageSize: 2, TaskResult: "array", HideCreating: true},
		"pages from zero": {PageSize: 2, PagesFromZero: true, TaskResult: "null", QuoteText: true},
		"tasks":           {Tasks: true, TaskResult: "empty"},
		"eager":           {Eager: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newDECORTStack(t, decortserver.New(options))
			for range 4 {
				s.Add(decortserver.Cluster{Name: "k8s-other"})
			}
			const grown = `workers: [{name: "main", count: 2, userData: a: 2}]`
			for _, stage := range [][2]string{
				{`workers: [{name: "main", userData: a: 1}, {name: "extra"}]`, "ENABLED/STARTED extra=1x1 main=1x1"},
				{grown + `, state: "disabled"`, "DISABLED/STOPPED main=2x1"},
				{grown + `, state: "stopped"`, "ENABLED/STOPPED main=2x1"},
				{`state: "absent"`, "DELETED"},
				{grown + `, state: "disabled"`, "DISABLED/STOPPED main=2x1"},
				{`workers: [{name: "main"}]`, "ENABLED/STARTED main=1x1"},
			} {
				spec := s.spec("30s", "k8s: {"+stage[0]+"}")
				s.run("exec", s.compile(spec, "--live"))
				if got := s.shape("k8s"); got != stage[1] {
					t.Fatalf("after %s: got %q, want %q", stage[0], got, stage[1])
				}
				s.run("compile", spec, "--live", "--exit-code")
			}
		})
	}
}

func TestDECORTVerifiesCertificates(t *testing.T) {
	t.Parallel()
	s := newDECORTStack(t, decortserver.NewTLS(decortserver.Options{}))
	const cluster = `k8s: workers: [{name: "main"}]`
	if status, _, stderr := s.try("compile", "--live", s.spec("30s", cluster)); status != 1 || !strings.Contains(stderr, "give the connection a caCert") {
		t.Errorf("an unknown authority: exit status %d\n%s", status, stderr)
	}
	for _, s.connection = range []string{fmt.Sprintf("caCert: %q", s.Certificate()), "verifyCert: false"} {
		s.compile("--live", s.spec("30s", cluster))
	}
}

func TestDECORTRenewsItsLogin(t *testing.T) {
	t.Parallel()
	s := newDECORTStack(t, decortserver.New(decortserver.Options{}))
	plan := s.compile(s.spec("30s", `for n in ["a", "b", "c", "d", "e"] {(n): workers: [{name: "main"}]}`))
	expire := sync.OnceFunc(s.ExpireTokens)
	s.Intercept(func(call decortserver.Call) decortserver.Fault {
		if call.Write {
			expire()
		}
		return decortserver.Fault{}
	})
	s.run("exec", plan)
	logins := slices.DeleteFunc(s.Calls(), func(call decortserver.Call) bool { return call.Path != decortserver.Login })
	if len(logins) != 2 || len(s.Clusters()) != 5 {
		t.Errorf("%d logins, want 2, and\n%s", len(logins), s.Dump())
	}

	s.Intercept(decortserver.Times(2, decortserver.Before, "k8s/list", decortserver.Fault{Status: 401}))
	if status, stdout, _ := s.try("check"); status != 3 || !strings.Contains(stdout, "also after a new login") {
		t.Errorf("a second rejection: exit status %d\n%s", status, stdout)
	}
}
