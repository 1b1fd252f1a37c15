package schema

import (
	"io/fs"
	"strings"
)

// A Platform is a family of kinds that share a kind of connection. Each of its functions may be nil.
type Platform struct {
	Name string
	// Title is what a message calls the platform.
	Title string
	// Connection describes the platform's connections.
	Connection *Definition
	Kinds      []*Kind

	// Hooks holds the code of the kinds that need some, by kind.
	Hooks map[string]Hooks
	// Respell and Validate are as in [Hooks], for every kind of the platform. They run before a kind's own.
	Respell, Validate func(*Resource, Report)
	// CheckConnection validates what CUE cannot.
	CheckConnection func(Connection, Report)
	// Complete writes into resources what they take from those that they name. It runs before CheckModel.
	Complete func(*Model)
	// CheckModel makes the static checks that span resources.
	CheckModel func(*Model, *Problems)
	// Bookkeeping reports whether a key, in any kind, is the server's own note on an object.
	Bookkeeping func(Path) bool
	// Local reports whether a connection seems to lead to the machine that runs exec.
	Local func(Connection) bool
}

// The files of a platform that are not kinds.
const (
	connectionFile = "connection.cue"
	// sharedFile holds definitions that every kind of the platform can use.
	sharedFile = "shared.cue"
)

// Load returns the platform with its connection and a kind for each other CUE file, named after that file.
func (p Platform) Load(files fs.FS) *Platform {
	entries := must(fs.ReadDir(files, "."))
	sources := map[string]string{}
	for _, entry := range entries {
		sources[entry.Name()] = string(must(fs.ReadFile(files, entry.Name())))
	}
	for _, entry := range entries {
		switch file := entry.Name(); file {
		case sharedFile:
		case connectionFile:
			p.Connection = &Definition{CUE: sources[file]}
		default:
			name := p.Name + "." + strings.TrimSuffix(file, ".cue")
			kind := &Kind{Name: name, Definition: &Definition{CUE: sources[file] + "\n" + sources[sharedFile]}, Hooks: p.Hooks[name], Platform: &p}
			kind.readTraits()
			p.Kinds = append(p.Kinds, kind)
		}
	}
	return &p
}
