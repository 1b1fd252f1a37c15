package source

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/module"
)

// dependencyFolder is where the modules that cue.mod/module.cue declares appear in the sandbox.
const dependencyFolder = ".dependencies/"

// A registry fetches modules as the cue command does, and mounts each in the sandbox.
type registry struct {
	modconfig.Registry
	sandbox *sandbox
}

func newRegistry(s *sandbox) registry {
	lazy := &modconfig.LazyRegistry{New: func() (modconfig.CachedRegistry, error) { return modconfig.NewRegistry(nil) }}
	return registry{lazy, s}
}

// Fetch implements [modconfig.Registry].
func (r registry) Fetch(ctx context.Context, version module.Version) (module.SourceLoc, error) {
	location, err := r.Registry.Fetch(ctx, version)
	if err != nil {
		return location, err
	}
	files, err := fs.Sub(location.FS, location.Dir)
	if err != nil {
		return location, err
	}
	folder := dependencyFolder + version.String()
	r.sandbox.dependencies.Store(folder, files)
	return module.SourceLoc{FS: mountedModule{files, folder}, Dir: "."}, nil
}

type mountedModule struct {
	fs.FS
	folder string
}

// OSRoot tells CUE's loader where to look for the module's files.
func (m mountedModule) OSRoot() string { return "/" + m.folder }

// dependency returns the module that holds a path, or nil, and the path inside it.
func (s *sandbox) dependency(name string) (files fs.FS, inside string) {
	if !strings.HasPrefix(name, dependencyFolder) {
		return nil, ""
	}
	s.dependencies.Range(func(folder, module any) bool {
		if rest, found := strings.CutPrefix(name+"/", folder.(string)+"/"); found {
			files, inside = module.(fs.FS), path.Clean(rest)
		}
		return files == nil
	})
	return files, inside
}
