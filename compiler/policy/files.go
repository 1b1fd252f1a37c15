package policy

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// files turns sources, which start at the folder of their spec or policy, into those that a forge wants, which start at the top of the repository.
type files struct {
	// specFolder is the plan's, and first is the start of one of the spec's files, or "".
	specFolder, first string
	repository        fs.FS
	// byName holds the paths of the repository's files by their last part, once they are needed.
	byName map[string][]string
	lines  map[string][]string
}

func filesOf(plan *schema.Plan) *files {
	f := &files{specFolder: plan.SpecFolder, lines: map[string][]string{}}
	for _, resource := range plan.Resources {
		file, _ := schema.SplitSource(resource.Source)
		if start := file + ":1"; file != "" && (f.first == "" || start < f.first) {
			f.first = start
		}
	}
	return f
}

// FindFilesIn lets SARIF and JUnit give paths from the top of a repository, also where the plan does not say which folder its spec is in.
func (v *Verdict) FindFilesIn(repository fs.FS) { v.files.repository = repository }

// inSpec is [files.find] for a source in the spec.
func (f *files) inSpec(source string) string {
	if source == "" || f.specFolder == "" {
		return f.find(source)
	}
	return f.specFolder + "/" + source
}

// find returns a source with the whole path of its file, if only one in the repository fits.
func (f *files) find(source string) string {
	file, line := schema.SplitSource(source)
	if f.repository == nil || file == "" {
		return source
	}
	var fitting []string
	for _, whole := range f.named(path.Base(file)) {
		if whole == file || strings.HasSuffix(whole, "/"+file) {
			fitting = append(fitting, whole)
		}
	}
	if len(fitting) != 1 {
		return source
	}
	return fitting[0] + ":" + strconv.Itoa(line)
}

// lineLength returns the length of a line in UTF-16 units, as SARIF counts. It is 0 if the repository has no such line.
func (f *files) lineLength(file string, line int) int {
	if f.lines[file] == nil && f.repository != nil {
		f.lines[file] = strings.Split(f.text(file), "\n")
	}
	if line < 1 || line > len(f.lines[file]) {
		return 0
	}
	return len(utf16.Encode([]rune(strings.TrimSuffix(f.lines[file][line-1], "\r"))))
}

// text returns "" for a file that cannot be read, since a review needs only the plan.
func (f *files) text(name string) string {
	file, err := f.repository.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := maxsize.Source.Read(file)
	return string(data)
}

func (f *files) named(name string) []string {
	if f.byName == nil {
		f.byName = map[string][]string{}
		// A folder that cannot be read has no file to point at, and the walk goes on without it.
		_ = fs.WalkDir(f.repository, ".", func(whole string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil:
			case !entry.IsDir():
				f.byName[entry.Name()] = append(f.byName[entry.Name()], whole)
			case whole != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			}
			return nil
		})
	}
	return f.byName[name]
}
