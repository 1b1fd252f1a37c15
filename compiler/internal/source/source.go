// Package source loads CUE, JSON and YAML files as one CUE value, reading
// nothing outside their module or folder, and turns CUE's errors into problems
// at the user's own lines. Specs and policies both load through it.
package source

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/mod/modfile"

	"github.com/plan/plan/schema"
)

const moduleFile = "cue.mod/module.cue"

// Options steer [Load].
type Options struct {
	// Noun says in messages what the files are, such as "spec".
	Noun string
	// Belongs says, from its top-level fields, whether a file that lies in a named
	// folder, outside any CUE package, takes part. It must not be nil.
	Belongs func(fields []string) bool
	// TakesText says whether the value at a path is text even if it is a YAML number with a leading zero. It may be nil.
	TakesText func(schema.Path) bool
	// Dir is where relative paths start; by default the working folder.
	Dir string
	// Tags are key=value settings for @tag fields.
	Tags []string
	// Stdin is read for the path "-".
	Stdin io.Reader
}

// Files are parsed and not yet evaluated. They are not safe for concurrent use.
type Files struct {
	sandbox  *sandbox
	names    map[string]string // where a file's name is not its path in the sandbox
	lines    map[string][]string
	instance *build.Instance
	problems schema.Problems

	folders   []string                 // those named, and those of the named files
	named     map[string]bool          // the files that are arguments
	data      map[string]bool          // the JSON and YAML files, as positions name them
	typed     map[*ast.BasicLit]string // YAML's spelling of each boolean
	takesText func(schema.Path) bool
}

// Load reads and parses files and folders. Its error is [schema.Problems].
func Load(paths []string, options Options) (*Files, error) {
	f := &Files{
		sandbox: &sandbox{texts: map[string][]byte{}}, names: map[string]string{}, lines: map[string][]string{},
		named: map[string]bool{}, data: map[string]bool{}, typed: map[*ast.BasicLit]string{}, takesText: options.TakesText,
	}
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, schema.Problems{fileProblem(cmp.Or(options.Dir, "."), err)}
	}
	if len(paths) == 0 {
		return nil, schema.Problems{{Message: "no " + options.Noun + " was named"}}
	}
	options.Dir = dir
	arguments := f.resolveArguments(paths, dir)
	f.sandbox.root = findRoot(arguments, dir)
	f.notePlaces(arguments)

	var cueArguments []string
	var inputs []input
	for _, arg := range arguments {
		if arg.folder {
			cuePackage, loose := f.readFolder(arg, options)
			inputs = append(inputs, loose...)
			if cuePackage != "" {
				cueArguments = append(cueArguments, cuePackage)
			}
		} else if in, ok := f.readArgument(arg, options); ok {
			inputs = append(inputs, in)
		}
	}
	slices.Sort(cueArguments)
	slices.SortFunc(inputs, func(a, b input) int { return cmp.Compare(a.name, b.name) })
	var data []*ast.File
	for _, in := range slices.CompactFunc(inputs, func(a, b input) bool { return a.path == b.path }) {
		if in.format == cueFormat {
			cueArguments = append(cueArguments, "./"+in.path)
		} else {
			data = append(data, f.parseData(in)...)
		}
	}
	f.loadCUE(cueArguments, options.Tags)
	f.instance.Files = append(f.instance.Files, data...)
	f.refuseTools()
	if len(f.sandbox.refusal) > 0 {
		f.problems = f.sandbox.refusal
	}
	if len(f.problems) > 0 {
		return nil, f.Annotate(f.problems)
	}
	return f, nil
}

func (f *Files) fail(source, message, hint string) {
	f.problems = append(f.problems, schema.Problem{Source: source, Message: message, Hint: hint})
}

// loadCUE merges the packages and the loose files into one instance.
func (f *Files) loadCUE(arguments, tags []string) {
	if len(arguments) == 0 {
		f.instance = build.NewContext().NewInstance("/", nil)
		if len(tags) > 0 && len(f.problems) == 0 {
			f.fail("", fmt.Sprintf("-t %s: only a CUE file can have a @tag field", tags[0]), "")
		}
		return
	}
	config := &load.Config{FS: f.sandbox, Dir: "/", ModuleRoot: "/", Tags: tags, Registry: newRegistry(f.sandbox)}
	for _, instance := range load.Instances(arguments, config) {
		if f.instance == nil {
			f.instance = instance
		} else {
			f.instance.Files = append(f.instance.Files, instance.Files...)
			f.instance.Imports = append(f.instance.Imports, instance.Imports...)
		}
		if instance.Err != nil {
			f.problems = append(f.problems, f.Problems(instance.Err)...)
		}
	}
	// The loader does not put named files in their module, which @embed asks for.
	if data, ok := f.sandbox.text(moduleFile); ok && f.instance.Module == "" {
		if module, err := modfile.ParseNonStrict(data, moduleFile); err == nil { // the loader reports its mistakes
			f.instance.Module, f.instance.Root = module.QualifiedModule(), "/"
		}
	}
	visited := map[string]bool{}
	f.instance.Files = slices.DeleteFunc(f.instance.Files, func(file *ast.File) bool {
		if file == nil || visited[file.Filename] {
			return true
		}
		visited[file.Filename] = true
		return false
	})
}

func (f *Files) refuseTools() {
	for file := range f.Syntax() {
		for spec := range file.ImportSpecs() {
			if name, _ := strconv.Unquote(spec.Path.Value); name == "tool" || strings.HasPrefix(name, "tool/") {
				f.fail(f.Position(spec.Pos()), fmt.Sprintf("the package %q cannot be used: no program or task is run", name),
					"pass a value with -t, or a file of the module with @embed")
			}
		}
	}
}

// Syntax yields every file, those of imported packages included. They may be edited before [Files.Build].
func (f *Files) Syntax() iter.Seq[*ast.File] {
	return func(yield func(*ast.File) bool) {
		instances := []*build.Instance{f.instance}
		for i := 0; i < len(instances); i++ {
			for _, file := range instances[i].Files {
				if file != nil && !yield(file) {
					return
				}
			}
			for _, imported := range instances[i].Imports {
				if !slices.Contains(instances, imported) {
					instances = append(instances, imported)
				}
			}
		}
	}
}

// Add puts more files among them. One is never named in a problem as long as its name does not start with "/".
func (f *Files) Add(extra ...*ast.File) { f.instance.Files = append(f.instance.Files, extra...) }

// Build evaluates the files. Mistakes are in the value: see [Files.Problems].
func (f *Files) Build(context *cue.Context) cue.Value {
	instance := *f.instance // building leaves its errors in the instance, where the next build would find them
	return context.BuildInstance(&instance)
}

// PackageID is what hidden fields are looked up by. A value that failed to build does not know it.
func (f *Files) PackageID() string { return f.instance.ID() }

// Own returns the files that are unified at the top level, without those of imported packages.
func (f *Files) Own() []*ast.File { return f.instance.Files }
