package store

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/plan/plan/schema"
)

const (
	victimVariable = "PLAN_TEST_VICTIM_STATE"
	stuckVariable  = "PLAN_TEST_STUCK_STATE"
)

func TestMain(m *testing.M) {
	if location := os.Getenv(victimVariable); location != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(location))
		os.Exit(1)
	}
	if location := os.Getenv(stuckVariable); location != "" {
		fmt.Fprintln(os.Stderr, stickInTransaction(location, os.Args[1]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// stickInTransaction stays in the middle of a write, as a stopped process does. It first takes the stack's lock, unless stack is "".
func stickInTransaction(location, stack string) error {
	ctx := context.Background()
	s, err := Open(location)
	if err == nil && stack != "" {
		_, err = s.Lock(ctx, stack, Holder{User: "stuck", Host: "build", PID: os.Getpid(), Since: epoch}, 0)
	}
	if err != nil {
		return err
	}
	return s.edit(ctx, stack, func(db *session) error {
		if _, err := db.exec(ctx, `UPDATE plan_stacks SET commits = commits + 1`); err != nil {
			return err
		}
		fmt.Println("stuck")
		time.Sleep(time.Hour)
		return nil
	})
}

// startStuckWriter runs stickInTransaction in a process of its own, and returns once that is stuck.
func startStuckWriter(t *testing.T, location, stack string) *os.Process {
	t.Helper()
	stuck := exec.CommandContext(t.Context(), os.Args[0], stack)
	stuck.Env, stuck.Stderr = append(os.Environ(), stuckVariable+"="+location), os.Stderr
	out := bufio.NewReader(must(stuck.StdoutPipe())(t))
	check(t, stuck.Start())
	t.Cleanup(func() { _ = stuck.Wait() })
	must(out.ReadString('\n'))(t)
	return stuck.Process
}

// watchWaits returns what a store says of its waits.
func watchWaits(s *Store) <-chan string {
	notices := make(chan string, 10)
	s.OnWait(func(message string) { notices <- message })
	return notices
}

// writeUntilKilled starts run 1, and prints the number of each batch once it is durable.
func writeUntilKilled(location string) error {
	s, err := Open(location)
	if err != nil {
		return err
	}
	w, err := s.Lock(context.Background(), "shop", Holder{User: "victim", PID: os.Getpid()}, 0)
	if err != nil {
		return err
	}
	w.Append(begin(1))
	for i := 0; ; i++ {
		w.Append(step(1, i))
		if err := w.Sync(); err != nil {
			return err
		}
		fmt.Println(i)
	}
}

// startVictim runs writeUntilKilled in a process of its own, and returns once that
// has written. kill returns how many batches it had been told were durable.
func startVictim(t *testing.T, location string) (kill func() int) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+location), os.Stderr
	out := bufio.NewReader(must(victim.StdoutPipe())(t))
	check(t, victim.Start())
	must(out.ReadString('\n'))(t)
	return func() int {
		check(t, victim.Process.Kill())
		rest := must(io.ReadAll(out))(t)
		_ = victim.Wait()
		return 1 + strings.Count(string(rest), "\n")
	}
}

// A place returns the location of a new, empty store.
type place func(testing.TB) string

func sqlitePlace(t testing.TB) string { return filepath.Join(t.TempDir(), "a b?#%", "state.db") }

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantError(t failer, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func wantEqual[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return value
}

func open(t testing.TB, location string) *Store {
	t.Helper()
	s := must(Open(location))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

var (
	epoch  = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	tester = Holder{User: "ops", Host: "build", PID: 42, Digest: "sha256:aa", Since: epoch}
)

func lock(t testing.TB, s *Store) *Writer {
	t.Helper()
	return must(s.Lock(t.Context(), "shop", tester, time.Minute))(t)
}

func load(t testing.TB, s *Store) *schema.State {
	t.Helper()
	return must(s.Load(t.Context(), "shop", true))(t)
}

func write(t testing.TB, s *Store, batches ...Batch) {
	t.Helper()
	w := lock(t, s)
	for _, batch := range batches {
		w.Append(batch)
	}
	check(t, w.Close())
}

// tamper runs a statement behind the store's back.
func tamper(t testing.TB, s *Store, statement string) {
	t.Helper()
	db := must(s.backend.connect(t.Context(), true))(t)
	defer db.close()
	must(db.exec(t.Context(), statement))(t)
}

func run(serial int, result schema.Result) *schema.Run {
	return &schema.Run{Serial: serial, Digest: "sha256:aa", Op: schema.OpApply, User: "ops", Started: epoch, Result: result}
}

func begin(serial int) Batch {
	return Batch{Lineage: "lineage", HashKey: []byte{0, 1, 255}, Run: run(serial, schema.Running), ClearJournal: true}
}

func end(serial int) Batch { return Batch{Run: run(serial, schema.Done)} }

func record(name string) *schema.Record {
	return &schema.Record{
		Resource: &schema.Resource{Kind: "lxd.instance", Name: name, State: "running", DependsOn: []string{"br0"}, Props: schema.Props{
			"config":   schema.Props{"limits.cpu": "2", "environment.TOKEN": "${{ secret.env.TOKEN }}"},
			"devices":  schema.Props{"eth0": schema.Props{"type": "nic", "nictype": "bridged", "parent": "br0"}},
			"profiles": []any{"default"},
		}},
		Placement: schema.Placement{Connection: schema.Connection{Kind: "lxd"}, Server: "0123456789abcdef"},
		ID:        name, Token: "0123456789abcdef", Status: "running",
		Outputs:      map[string]string{"name": name, "id": name, "ipv4": "10.0.0.2"},
		SecretHashes: map[string]string{"config": "keyed-hash"},
	}
}

// step is what one action writes.
func step(serial, i int) Batch {
	key := fmt.Sprintf("site/app%d", i)
	return Batch{
		Entries:   map[string]schema.Entry{key + ":create": {Run: serial, Resource: key, Verb: schema.Create, Result: schema.Done}},
		Records:   map[string]*schema.Record{key: record(key)},
		Revisions: []schema.Revision{{Run: serial, Key: key}},
	}
}
