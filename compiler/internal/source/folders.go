package source

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/schema"
)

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
	before := len(f.problems)
	packages := map[string][]input{}
	for _, entry := range entries {
		in, ok := f.readEntry(path.Join(folder, entry.Name()), entry, options)
		if !ok {
			continue
		}
		if name := packageOf(in); name != "" {
			packages[name] = append(packages[name], in)
			continue
		}
		fields := f.outline(in).Fields
		holdsOnlyHelpers := len(fields) == 0 && in.format == cueFormat
		if options.Belongs(fields) || holdsOnlyHelpers {
			f.mount(&in, true)
			loose = append(loose, in)
		}
	}
	names := schema.SortedKeys(packages)
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(packages[name], func(in input) bool { return options.Belongs(f.outline(in).Fields) })
		})
	}
	switch {
	case len(f.problems) > before:
		return "", nil
	case len(names) == 1:
		return "./" + folder + ":" + names[0], loose
	case len(names) > 1:
		f.fail(arg.given, "the folder holds several packages: "+strings.Join(names, ", "), "name the files of one of them")
	case len(loose) == 0:
		f.fail(arg.given, "the folder holds no "+options.Noun, "name a CUE, JSON or YAML file, or a folder of them; plan init writes a first one")
	}
	return "", loose
}

// readEntry reads a file of a folder, unless it cannot take part.
func (f *Files) readEntry(name string, entry fs.DirEntry, options Options) (input, bool) {
	in := input{name: name, path: name, format: formatOf(name)}
	if entry.IsDir() || in.format == unknownFormat {
		return in, false
	}
	if reason := leftOutByName(entry.Name()); reason != "" {
		if o, _ := f.Outline(name); options.Belongs(o.Fields) && !o.Ignored && !f.named[name] {
			hint := "rename it, or move it out of the folder"
			if in.format == cueFormat {
				hint = "rename it; if it is no part of the " + options.Noun + ", put @ignore() on its first line"
			}
			f.fail(name, "the file has fields of a "+options.Noun+", and would be left out because its name "+reason, hint)
		}
		return in, false
	}
	var err error
	in.data, err = fs.ReadFile(f.sandbox, name)
	if err != nil {
		f.problems = append(f.problems, fileProblem(name, err))
		return in, false
	}
	// An empty JSON file may be where the shell is about to put the plan.
	if in.format == cueFormat && len(bytes.TrimSpace(in.data)) == 0 {
		f.fail(name, "the file is empty", "restore it if it was not saved whole, or delete it")
		return in, false
	}
	return in, true
}

// leftOutByName says what in a file's name keeps it out of a CUE package, or "".
func leftOutByName(name string) string {
	for _, prefix := range []string{".", "_"} {
		if strings.HasPrefix(name, prefix) {
			return `starts with "` + prefix + `"`
		}
	}
	for _, suffix := range []string{"_test.cue", "_tool.cue"} {
		if strings.HasSuffix(name, suffix) {
			return `ends in "` + suffix + `"`
		}
	}
	return ""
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
