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

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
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

// notePlaces remembers where in the sandbox the arguments lie.
func (f *Files) notePlaces(arguments []argument) {
	for _, arg := range arguments {
		folder, inside := relative(f.sandbox.root, arg.home())
		if arg.path == "" || !inside {
			continue
		}
		if !slices.Contains(f.folders, folder) {
			f.folders = append(f.folders, folder)
		}
		if !arg.folder {
			f.named[path.Join(folder, filepath.Base(arg.path))] = true
		}
	}
	slices.Sort(f.folders)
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
		in.data, err = maxsize.Source.Read(options.Stdin)
	case arg.path == "":
		in.name = filepath.Base(arg.given)
		in.data, err = maxsize.Source.ReadFile(under(options.Dir, arg.given))
	default:
		bound := f.sandbox.root
		in.name, inside = relative(bound, arg.path)
		if !inside {
			bound = arg.home()
		}
		var target string
		target, err = confine(bound, arg.path)
		if err == nil {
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
	in.format = formatOf(in.name)
	if in.format == unknownFormat {
		in.format = guessFormat(in.data)
	}
	if in.format == cueFormat && isIgnored(in) {
		f.fail(in.name, "the file is named, but is marked @ignore()", "remove the mark, or leave the file out")
		return in, false
	}
	f.mount(&in, inside)
	return in, true
}

// mount gives a file a path that CUE's loader takes for what it is.
func (f *Files) mount(in *input, inside bool) {
	const special = ":@" // they start a qualifier and a version
	in.path = in.name
	oddName := strings.ContainsAny(in.name, special) || path.Ext(in.name) != ".cue" || leftOutByName(path.Base(in.name)) != ""
	misleadsLoader := in.format == cueFormat && oddName
	if !inside || misleadsLoader {
		folder := "."
		if inside && !strings.ContainsAny(path.Dir(in.name), special) {
			folder = path.Dir(in.name)
		}
		in.path = path.Join(folder, fmt.Sprintf("argument-%d.cue", len(f.names)))
		f.names[in.path] = in.name
	}
	f.sandbox.mount(in.path, in.data)
}
