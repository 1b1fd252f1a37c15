package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/plan/plan/schema"
)

// sqliteFile is a database in WAL mode, with a lock file for each stack beside it.
type sqliteFile struct{ path string }

// opening keeps this process's readers out while one of its writers opens a file.
// SQLite maps a file's shared memory once per process, and readers map it read-only.
var opening sync.RWMutex

var errForeignFile error = schema.Problem{Message: "it is not a state file, or its start is damaged", Hint: "the name of an export must end in .json"}

func openSQLite(location string) (backend, error) {
	path, err := filepath.Abs(location)
	return sqliteFile{path}, err
}

// beside returns the name of a companion file. Like SQLite it follows links, so
// that all the names of one database share their locks.
func (f sqliteFile) beside(suffix string) string {
	if target, err := filepath.EvalSymlinks(f.path); err == nil {
		return target + suffix
	}
	return f.path + suffix
}

func (f sqliteFile) open(ctx context.Context, options string) (*session, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"),
		RawQuery: fmt.Sprintf("%s&_pragma=busy_timeout(%d)", options, busyPatience.Milliseconds()),
	}
	pool, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	return newSession(ctx, pool, "BEGIN IMMEDIATE")
}

func (f sqliteFile) stat() (fs.FileInfo, error) {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoStore
	case err == nil && info.IsDir():
		return nil, errors.New("it is a folder: name a file in it, such as state.db")
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file; to read an export from a pipe, use -")
	case err == nil && info.Size() == 1: // SQLite would take it for empty, and overwrite it
		return nil, errForeignFile
	}
	return info, err
}

// read avoids SQLite's usual way of reading in WAL mode, which creates two files.
func (f sqliteFile) read(ctx context.Context, body func(*session) error) error {
	opening.RLock()
	defer opening.RUnlock()
	logOptions := "mode=ro&readonly_shm=1"
	for failures := 0; ; {
		before, err := f.stat()
		if err != nil {
			return err
		}
		if log, err := os.Stat(f.beside("-wal")); err != nil || log.Size() == 0 {
			// All is in the main file, which is a snapshot unless a checkpoint writes to it meanwhile.
			err := f.snapshot(ctx, "mode=ro&immutable=1", body)
			if after, gone := f.stat(); gone == nil && after.Size() == before.Size() && after.ModTime().Equal(before.ModTime()) {
				return err
			}
			continue
		}
		err = f.snapshot(ctx, logOptions, body)
		failures++
		logUnusable := slices.Contains([]int{codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_PROTOCOL}, sqliteCode(err))
		if !logUnusable || failures > 3 {
			return err
		}
		// A writer was opening or closing the log. If that is not it, the log was copied without its index.
		time.Sleep(5 * time.Millisecond)
		if failures == 3 {
			logOptions = "mode=ro"
		}
	}
}

func (f sqliteFile) snapshot(ctx context.Context, options string, body func(*session) error) error {
	db, err := f.open(ctx, options)
	if err != nil {
		return err
	}
	defer db.close()
	db.begin = "BEGIN"
	return db.transact(ctx, func() error { return body(db) })
}

func (f sqliteFile) connect(ctx context.Context, create bool) (*session, error) {
	opening.Lock()
	defer opening.Unlock()
	_, err := f.stat()
	if create && errors.Is(err, errNoStore) {
		err = f.create()
	}
	if err != nil {
		return nil, err
	}
	return f.openForWriting(ctx)
}

// create makes the file private from the start; SQLite gives its companions the same mode.
func (f sqliteFile) create() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (f sqliteFile) openForWriting(ctx context.Context) (*session, error) {
	db, err := f.open(ctx, "mode=rw&_pragma=synchronous(FULL)&_pragma=fullfsync(1)&_pragma=cache_size(-32768)")
	if err != nil {
		return nil, err
	}
	// Another program's database is refused before its journal mode is changed.
	_, err = f.hasTables(ctx, db)
	if err == nil {
		_, err = db.exec(ctx, "PRAGMA journal_mode = WAL")
	}
	if err == nil {
		_, err = f.hasTables(ctx, db) // maps the log's index for writing
	}
	if err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (sqliteFile) hasTables(ctx context.Context, db *session) (bool, error) {
	var all, ours int
	err := db.row(ctx, []any{&all, &ours}, `SELECT COUNT(*), COUNT(*) FILTER (WHERE name = 'plan_format') FROM sqlite_schema`)
	if err == nil && all > 0 && ours == 0 {
		err = errors.New("it is another program's database, not a state file")
	}
	return ours > 0, err
}

// confirmAbsence has nothing to do, since a file holds one store.
func (sqliteFile) confirmAbsence(context.Context, *session) error { return nil }

// excludeMigrations has nothing to do, since SQLite lets one transaction write at a time.
func (sqliteFile) excludeMigrations(context.Context, *session) error { return nil }

func (f sqliteFile) lockPath(stack string) string {
	sum := sha256.Sum256([]byte(stack))
	return f.beside(fmt.Sprintf("-lock-%x", sum[:8]))
}

func (f sqliteFile) tryLock(ctx context.Context, db *session, stack string) (func(), error) {
	lock := flock.New(f.lockPath(stack), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o600))
	for ctx.Err() == nil {
		got, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if got {
			return func() {
				// While a reader has the file open, closing would leave the latest commits in the log alone.
				_, _ = db.exec(context.Background(), "PRAGMA wal_checkpoint(PASSIVE)")
				_ = lock.Unlock()
			}, nil
		}
		if held, err := f.locked(ctx, db, stack); held || err != nil {
			return nil, err
		}
		time.Sleep(time.Millisecond) // only a reader's probe was in the way
	}
	return nil, ctx.Err()
}

// locked probes with a shared lock, which tryLock tells from a holder's and waits out.
func (f sqliteFile) locked(_ context.Context, _ *session, stack string) (bool, error) {
	probe := flock.New(f.lockPath(stack), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return !free, probe.Unlock()
}

func (sqliteFile) isBusy(err error) bool { return sqliteCode(err) == codes.SQLITE_BUSY }

// blocker asks the kernel, since the process may be writing any stack, or be no exec at all.
func (f sqliteFile) blocker(ctx context.Context, db *session, _ string) string {
	pid := cmp.Or(lockingProcess(f.beside("-shm")), lockingProcess(f.path))
	if pid == 0 {
		return unknownBlocker
	}
	// The id alone will do if the holders cannot be read.
	var stack string
	var held []string
	if db != nil {
		_ = db.each(ctx, []any{&stack}, func() { held = append(held, stack) }, `SELECT name FROM plan_stacks WHERE holder <> ''`)
	}
	for _, stack := range held {
		if h, _ := readHead(ctx, f, db, stack); h.holder != nil && h.holder.PID == pid {
			return describeBlocker(stack, h.holder)
		}
	}
	return fmt.Sprint("process ", pid)
}

// sqliteCode returns an error's primary result code, or 0.
func sqliteCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code() & 0xff
	}
	return 0
}

func (sqliteFile) explain(err error) error {
	switch sqliteCode(err) {
	case codes.SQLITE_NOTADB:
		return errForeignFile
	case codes.SQLITE_CORRUPT:
		return damaged("it is cut off or partly overwritten")
	case codes.SQLITE_FULL:
		return errors.New("the disk is full: free some space and run the command again")
	case codes.SQLITE_IOERR:
		return fmt.Errorf("the disk is full or failing: %w", err)
	case codes.SQLITE_READONLY:
		return errors.New("it is read-only: this command must be able to write to the file and its folder")
	case codes.SQLITE_CANTOPEN, codes.SQLITE_PERM:
		return errors.New("it cannot be opened: check the permissions of the file and its folder, and that the file system is not read-only")
	}
	return err
}
