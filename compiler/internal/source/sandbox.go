package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// privateFolders hold credentials and state, and often lie inside a module.
var privateFolders = []string{".git", ".plan"}

// A sandbox is the only file system that CUE sees: one folder, with no way out
// by a symbolic link, and with its text files cleaned.
type sandbox struct {
	root         string   // absolute, with links resolved
	dependencies sync.Map // the fs.FS of each fetched module, by folder

	mu      sync.Mutex
	texts   map[string][]byte // the files read or mounted, by path
	refusal schema.Problems   // CUE reports these only as missing files
}

func (s *sandbox) mount(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts[name] = data
}

func (s *sandbox) text(name string) ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, ok := s.texts[name]
	return data, ok
}

// Open implements [fs.FS].
func (s *sandbox) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if data, ok := s.text(name); ok {
		return newMemoryFile(name, data), nil
	}
	if files, inside := s.dependency(name); files != nil {
		return files.Open(inside)
	}
	target, err := confine(s.root, filepath.Join(s.root, filepath.FromSlash(name)))
	if err != nil {
		return nil, s.refuse(name, err)
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return os.Open(target)
	}
	data, err := readRegular(target)
	if err == nil && formatOf(name) != unknownFormat {
		data, err = schema.CleanText(data)
		if err == nil {
			s.mount(name, data)
		}
	}
	if err != nil {
		return nil, s.refuse(name, err)
	}
	return newMemoryFile(name, data), nil
}

// Stat implements [fs.StatFS]. It reads nothing, so that an unrelated file is never refused.
func (s *sandbox) Stat(name string) (fs.FileInfo, error) {
	if data, ok := s.text(name); ok {
		return newMemoryFile(name, data), nil
	}
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrInvalid}
	}
	if files, inside := s.dependency(name); files != nil {
		return fs.Stat(files, inside)
	}
	return os.Stat(filepath.Join(s.root, filepath.FromSlash(name)))
}

func (s *sandbox) report(problem schema.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = append(s.refusal, problem)
}

func (s *sandbox) refuse(name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		s.report(fileProblem(name, err))
	}
	return &fs.PathError{Op: "open", Path: name, Err: cause(err)}
}

var (
	errOutside = errors.New("a symbolic link leads out of the module or folder")
	errPrivate = errors.New("files under " + strings.Join(privateFolders, " and ") + " are never read")
)

// confine resolves the links in a path, which must stay under root.
func confine(root, name string) (string, error) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	inside, ok := relative(root, target)
	if !ok {
		return "", errOutside
	}
	for part := range strings.SplitSeq(inside, "/") {
		if slices.Contains(privateFolders, strings.ToLower(part)) {
			return "", errPrivate
		}
	}
	return target, nil
}

// relative returns a path from root, with forward slashes, and whether it stays under root.
func relative(root, name string) (string, bool) {
	rel, err := filepath.Rel(root, name)
	if err != nil {
		return filepath.Base(name), false
	}
	return filepath.ToSlash(rel), filepath.IsLocal(rel)
}

func readRegular(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return maxsize.Source.ReadFile(name)
}

func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func fileProblem(name string, err error) schema.Problem {
	if mistake, ok := errors.AsType[*schema.LineError](err); ok {
		return schema.Problem{Source: fmt.Sprintf("%s:%d", name, mistake.Line), Message: mistake.Err.Error()}
	}
	problem := schema.Problem{Source: name, Message: cause(err).Error()}
	if errors.Is(err, errOutside) {
		problem.Hint = "replace the link with a copy of the file"
	}
	return problem
}

// A memoryFile is its own [fs.FileInfo].
type memoryFile struct {
	*bytes.Reader
	name string
}

func newMemoryFile(name string, data []byte) memoryFile {
	return memoryFile{bytes.NewReader(data), path.Base(name)}
}

func (f memoryFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f memoryFile) Name() string               { return f.name }
func (memoryFile) Close() error                 { return nil }
func (memoryFile) Mode() fs.FileMode            { return 0o444 }
func (memoryFile) ModTime() time.Time           { return time.Time{} }
func (memoryFile) IsDir() bool                  { return false }
func (memoryFile) Sys() any                     { return nil }

// ReadText returns the cleaned text of a regular file. Unless root is "", the file must lie under that folder, whose links are resolved.
func ReadText(root, name string) (data []byte, err error) {
	if root != "" {
		name, err = confine(root, name)
	}
	if err == nil {
		data, err = readRegular(name)
	}
	if err != nil {
		return nil, cause(err)
	}
	return schema.CleanText(data)
}
