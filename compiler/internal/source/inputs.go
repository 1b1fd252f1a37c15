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

	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/schema"
)

// An input is one file to unify.
type input struct {
	name   string // in messages
	path   string // in the sandbox
	format format
	data   []byte
}

// An argument is one path that the user named.
type argument struct {
	given  string
	path   string // absolute, with the links in its folders resolved; "" for a stream
	folder bool
}

func (a argument) home() string {
	if a.folder {
		return a.path
	}
	return filepath.Dir(a.path)
}

func (f *Files) resolveArguments(paths []string, dir string) []argument {
	var arguments []argument
	for _, given := range paths {
		arg, err := resolveArgument(given, dir)
		if err != nil {
			problem := fileProblem(given, err)
			if errors.Is(err, fs.ErrNotExist) {
				problem.Message, problem.Hint = "no such file or folder", nearbyFile(given, dir)
			}
			f.problems = append(f.problems, problem)
		} else if !slices.Contains(arguments, arg) {
			arguments = append(arguments, arg)
		}
	}
	return arguments
}

func under(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func resolveArgument(given, dir string) (arg argument, err error) {
	arg.given = given
	if given == "-" {
		return arg, nil
	}
	name := under(dir, given)
	info, err := os.Stat(name)
	switch {
	case err != nil, info.Mode()&fs.ModeNamedPipe != 0:
		return arg, err
	case info.IsDir():
		arg.folder = true
		arg.path, err = filepath.EvalSymlinks(name)
		return arg, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(name))
	arg.path = filepath.Join(folder, filepath.Base(name))
	return arg, err
}

func nearbyFile(given, dir string) string {
	entries, _ := os.ReadDir(filepath.Dir(under(dir, given))) // a missing folder has nothing to suggest
	var names []string
	for _, entry := range entries {
		if formatOf(entry.Name()) != unknownFormat {
			names = append(names, filepath.ToSlash(filepath.Join(filepath.Dir(given), entry.Name())))
		}
	}
	if len(names) == 0 {
		return "name a CUE, JSON or YAML file, or a folder of them; plan init writes a first one"
	}
	return schema.Suggest(filepath.ToSlash(given), names)
}

// findRoot returns the enclosing module of the CUE files, or else the folder
// that holds them all. It does not depend on the order of the arguments.
func findRoot(arguments []argument, dir string) string {
	var cueHomes, dataHomes []string
	for _, arg := range arguments {
		if arg.folder || formatOf(arg.path) == cueFormat {
			cueHomes = append(cueHomes, arg.home())
		} else if arg.path != "" {
			dataHomes = append(dataHomes, arg.home())
		}
	}
	homes := cueHomes
	if len(homes) == 0 {
		homes = dataHomes
	}
	if len(homes) == 0 {
		homes = []string{dir}
	}
	slices.Sort(homes)
	root := homes[0]
	for _, home := range homes {
		if module := moduleOf(home); module != "" {
			return module
		}
		for _, inside := relative(root, home); !inside && filepath.Dir(root) != root; _, inside = relative(root, home) {
			root = filepath.Dir(root)
		}
	}
	return root
}

func moduleOf(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, "cue.mod")); err == nil && info.IsDir() {
			return dir
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}

// readArgument reads a named file or a stream, and mounts it in the sandbox.
func (f *Files) readArgument(arg argument, options Options) (input, bool) {
	var in input
	var inside bool
	var err error
	switch {
	case arg.given == "-" && options.Stdin == nil:
		in.name, err = "stdin", errors.New("there is no standard input")
	case arg.given == "-":
		in.name = "stdin"
		in.data, err = readAll(options.Stdin)
	case arg.path == "":
		in.name = filepath.Base(arg.given)
		in.data, err = readFile(under(options.Dir, arg.given))
	default:
		bound := f.sandbox.root
		if in.name, inside = relative(bound, arg.path); !inside {
			bound = arg.home()
		}
		var target string
		if target, err = confine(bound, arg.path); err == nil {
			in.data, err = readRegular(target)
		}
	}
	if err == nil {
		in.data, err = schema.CleanText(in.data)
	}
	if err != nil {
		if arg.path != "" {
			in.name = arg.given
		}
		f.problems = append(f.problems, fileProblem(in.name, err))
		return in, false
	}
	if len(bytes.TrimSpace(in.data)) == 0 {
		f.fail(in.name, "the file is empty", "is it the right file, and was it saved whole?")
		return in, false
	}
	if in.format = formatOf(in.name); in.format == unknownFormat {
		in.format = guessFormat(in.data)
	}
	f.mount(&in, inside)
	return in, true
}

// mount gives a file a path that CUE's loader takes for what it is.
func (f *Files) mount(in *input, inside bool) {
	const special = ":@" // they start a qualifier and a version
	in.path = in.name
	if !inside || in.format == cueFormat && (strings.ContainsAny(in.name, special) || path.Ext(in.name) != ".cue") {
		folder := "."
		if inside && !strings.ContainsAny(path.Dir(in.name), special) {
			folder = path.Dir(in.name)
		}
		in.path = path.Join(folder, fmt.Sprintf("argument-%d.cue", len(f.names)))
		f.names[in.path] = in.name
	}
	f.sandbox.mount(in.path, in.data)
}

// readFolder returns the CUE package in a folder, as an argument for CUE's
// loader, and the files beside it that have no package and belong.
func (f *Files) readFolder(arg argument, options Options) (cuePackage string, loose []input) {
	folder, inside := relative(f.sandbox.root, arg.path)
	if !inside {
		f.fail(arg.given, "the folder is outside the CUE module of the other files", "move it into the module")
		return "", nil
	}
	entries, err := fs.ReadDir(f.sandbox, folder)
	if err != nil {
		f.problems = append(f.problems, fileProblem(arg.given, err))
		return "", nil
	}
	packages := map[string][]input{}
	for _, entry := range entries {
		if entry.IsDir() || !takesPart(entry.Name()) {
			continue
		}
		in := input{name: path.Join(folder, entry.Name()), format: formatOf(entry.Name())}
		in.path = in.name
		if in.data, err = fs.ReadFile(f.sandbox, in.path); err != nil {
			continue // the sandbox has noted why
		}
		if name := packageOf(in); name != "" {
			packages[name] = append(packages[name], in)
		} else if fields := f.topLevelFields(in); options.Belongs(fields) || len(fields) == 0 && in.format == cueFormat {
			f.mount(&in, true)
			loose = append(loose, in)
		}
	}
	names := schema.SortedKeys(packages)
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(packages[name], func(in input) bool { return options.Belongs(f.topLevelFields(in)) })
		})
	}
	switch {
	case len(names) == 1:
		return "./" + folder + ":" + names[0], loose
	case len(names) > 1:
		f.fail(arg.given, "the folder holds several packages: "+strings.Join(names, ", "), "name the files of one of them")
	case len(loose) == 0 && len(f.sandbox.refusal) == 0:
		f.fail(arg.given, "the folder holds no "+options.Noun, "name a CUE, JSON or YAML file, or a folder of them; plan init writes a first one")
	}
	return "", loose
}

// takesPart leaves out the files that CUE leaves out of a package.
func takesPart(name string) bool {
	return formatOf(name) != unknownFormat && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "_") &&
		!strings.HasSuffix(name, "_test.cue") && !strings.HasSuffix(name, "_tool.cue")
}

func packageOf(in input) string {
	if in.format != cueFormat {
		return ""
	}
	file, _ := parser.ParseFile(in.path, in.data, parser.PackageClauseOnly) // the loader reports mistakes
	if file == nil || file.PackageName() == "_" {
		return ""
	}
	return file.PackageName()
}
