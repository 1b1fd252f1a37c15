//go:build unix

package store

import (
	"os"
	"sync"
	"syscall"
)

// probes are the files whose locks were asked about, by path. They stay open, because
// closing any descriptor of a file drops every lock that SQLite has on it in this process.
var probes = struct {
	sync.Mutex
	files map[string]*os.File
}{files: map[string]*os.File{}}

// lockingProcess returns the id of another process that has a write lock on a file, or 0 if none is known.
func lockingProcess(path string) int {
	probes.Lock()
	defer probes.Unlock()
	if !isOpenAt(probes.files[path], path) {
		file, err := os.Open(path)
		if err != nil {
			return 0
		}
		probes.files[path] = file
	}
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	err := syscall.FcntlFlock(probes.files[path].Fd(), syscall.F_GETLK, &lock)
	if err != nil || lock.Type == syscall.F_UNLCK {
		return 0
	}
	return max(int(lock.Pid), 0)
}

// isOpenAt reports whether a file, which may be nil, is still the one at a path.
func isOpenAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(path)
	return err == nil && os.SameFile(opened, current)
}
