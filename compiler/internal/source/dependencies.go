package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/module"

	"github.com/plan/plan/schema"
)

// dependencyFolder is where the modules that cue.mod/module.cue declares appear in the sandbox.
const dependencyFolder = ".dependencies/"

// A registry fetches modules, and mounts each in the sandbox.
type registry struct {
	modconfig.Registry
	sandbox *sandbox
}

func newRegistry(s *sandbox) registry {
	return registry{&modconfig.LazyRegistry{New: openRegistry}, s}
}

// Fetch implements [modconfig.Registry].
func (r registry) Fetch(ctx context.Context, version module.Version) (module.SourceLoc, error) {
	location, err := r.Registry.Fetch(ctx, version)
	if err != nil {
		r.report(version, err)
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

// ModFile implements [modconfig.Registry].
func (r registry) ModFile(ctx context.Context, version module.Version) (*modfile.File, error) {
	file, err := r.Registry.ModFile(ctx, version)
	r.report(version, err)
	return file, err
}

// report gives a failed request a problem of its own, since CUE's wording buries the cause.
func (r registry) report(version module.Version, err error) {
	request, failed := errors.AsType[*url.Error](err)
	if !failed {
		return
	}
	problem, explained := errors.AsType[schema.Problem](request.Err)
	if !explained {
		problem.Message = request.Err.Error()
	}
	problem.Source, problem.Message = moduleFile, fmt.Sprintf("cannot fetch %s: %s", version, problem.Message)
	r.sandbox.report(problem)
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
