// Package input reads the files of other tools: only those in one folder, and YAML as Python reads it.
package input

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// A Place is a line of a file, by the name that messages give it.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem returns a mistake at the place.
func (p Place) Problem(message, hint string) schema.Problem {
	return schema.Problem{Source: p.String(), Message: message, Hint: hint}
}

// A Folder holds all that one file may lead to.
type Folder struct{ root, resolved string }

// Open returns the folder at a path.
func Open(path string) (*Folder, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, failure(path, err)
	}
	return &Folder{root, resolved}, nil
}

// Beside returns the name of a file that another one names.
func Beside(file, name string) string {
	if filepath.IsAbs(name) || strings.Contains(name, "://") {
		return name
	}
	return filepath.Join(filepath.Dir(file), filepath.FromSlash(name))
}

// Inside returns a file's path from the top of the folder, with forward slashes, and whether the file is in it.
func (f *Folder) Inside(name string) (string, bool) {
	absolute, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.Rel(f.root, absolute)
	}
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// Read returns the text of a file that another one names. Its error is one clause that starts with the name.
func (f *Folder) Read(name string) (string, error) {
	inside, isInside := f.Inside(name)
	switch {
	case strings.Contains(name, "://"):
		return "", fmt.Errorf("%s is not fetched: save it beside the file that names it", name)
	case !isInside:
		return "", fmt.Errorf("%s is outside the folder that may be read: name a wider one with --root", name)
	}
	data, err := source.ReadText(f.resolved, filepath.Join(f.resolved, inside))
	if err != nil {
		return "", fmt.Errorf("%s cannot be read: %w", name, err)
	}
	return string(data), nil
}

// ReadNamed returns the text of a file that the user has named, wherever it is. Its error is [schema.Problems].
func ReadNamed(name string) (string, error) {
	data, err := source.ReadText("", name)
	if err != nil {
		return "", failure(name, err)
	}
	return string(data), nil
}

func failure(name string, err error) error {
	if mistake, ok := errors.AsType[*schema.LineError](err); ok {
		return schema.Problems{Place{name, mistake.Line}.Problem(mistake.Err.Error(), "")}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("no such file or folder")
	}
	return schema.Problems{{Source: name, Message: err.Error()}}
}
