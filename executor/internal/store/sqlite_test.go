//go:build unix

package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// folder returns the mode, time and content of each file beside a database.
func folder(t *testing.T, location string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(filepath.Dir(location)))(t) {
		info := must(entry.Info())(t)
		data := must(os.ReadFile(filepath.Join(filepath.Dir(location), entry.Name())))(t)
		files[entry.Name()] = fmt.Sprint(info.Mode(), info.ModTime(), checksum("", data))
	}
	return files
}

func TestReadingChangesNoFile(t *testing.T) {
	location := sqlitePlace(t)
	s := open(t, location)
	load(t, s)
	check(t, s.SaveObservations(t.Context(), "shop", 0, nil))
	if _, err := os.Stat(filepath.Dir(location)); err == nil {
		t.Fatal("reading made the folder")
	}
	for _, leave := range []func(){
		func() { startVictim(t, location)() },
		func() { write(t, s, end(1)) },
	} {
		leave()
		before := folder(t, location)
		wantEqual(t, must(s.Stacks(t.Context()))(t), []string{"shop"})
		wantEqual(t, load(t, s).Records["site/app0"], record("site/app0"))
		wantEqual(t, folder(t, location), before)
	}
}

func TestLogWithoutItsIndex(t *testing.T) {
	location := sqlitePlace(t)
	durable := startVictim(t, location)()
	check(t, os.Remove(location+"-shm"))
	if got := len(load(t, open(t, location)).Records); got < durable {
		t.Fatalf("%d records, want at least %d", got, durable)
	}
}

func TestFilesArePrivate(t *testing.T) {
	location := sqlitePlace(t)
	startVictim(t, location)()
	wantEqual(t, must(os.Stat(filepath.Dir(location)))(t).Mode().Perm(), fs.FileMode(0o700))
	files := folder(t, location)
	wantEqual(t, len(files), 4)
	for name, about := range files {
		if !strings.HasPrefix(about, "-rw-------") {
			t.Errorf("%s: %s", name, about)
		}
	}
}

func TestLinkSharesTheLock(t *testing.T) {
	location, link := sqlitePlace(t), filepath.Join(t.TempDir(), "link.db")
	lock(t, open(t, location))
	check(t, os.Symlink(location, link))
	_, err := open(t, link).Lock(t.Context(), "shop", tester, 0)
	wantError(t, err, "is locked by ops")
}

func TestDeletedLockFileFencesTheOldHolder(t *testing.T) {
	s := open(t, sqlitePlace(t))
	old := lock(t, s)
	check(t, os.Remove(s.backend.(sqliteFile).lockPath("shop")))
	successor := lock(t, s)
	old.Append(step(1, 1))
	wantError(t, old.Close(), "taken over")
	successor.Append(begin(1))
	check(t, successor.Sync())
	state := load(t, s)
	wantEqual(t, len(state.Records), 0)
	wantEqual(t, state.Runs[0].Interrupted, false)
}

func TestUnusableFilesAreLeftAlone(t *testing.T) {
	sound := sqlitePlace(t)
	batches := []Batch{begin(1)}
	for i := range 100 {
		batches = append(batches, step(1, i))
	}
	write(t, open(t, sound), batches...)
	data := must(os.ReadFile(sound))(t)
	foreign := sqlitePlace(t)
	tamper(t, open(t, foreign), `CREATE TABLE songs (title TEXT)`)

	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"text":     {bytes.Repeat([]byte("not a database\n"), 20), "it is not a state file"},
		"one byte": {[]byte("\n"), "it is not a state file"},
		"cut off":  {data[:len(data)/2], "it is damaged"},
		"foreign":  {must(os.ReadFile(foreign))(t), "another program's database"},
	} {
		t.Run(name, func(t *testing.T) {
			location := filepath.Join(t.TempDir(), "state.db")
			check(t, os.WriteFile(location, c.content, 0o600))
			before, s := folder(t, location), open(t, location)
			_, err := s.Load(t.Context(), "shop", true)
			wantError(t, err, c.want)
			_, err = s.Lock(t.Context(), "shop", tester, 0)
			wantError(t, err, c.want)
			wantEqual(t, folder(t, location), before)
		})
	}
}
