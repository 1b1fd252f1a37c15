// Package starter holds the files that plan init writes.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"cuelang.org/go/mod/modfile"

	"github.com/plan/plan/cmd/plan/internal/reference"
	"github.com/plan/plan/examples/ci"
	"github.com/plan/plan/schema/maxsize"
)

//go:embed files
var templates embed.FS

// The paths of the files that every project gets.
const (
	SpecPath   = "spec.cue"
	PolicyPath = "policy/rules.cue"
	ignorePath = ".gitignore"
)

const addLine = "add the line  "

const (
	modulePath = "cue.mod/module.cue"
	// defaultModule is under a domain that is reserved for examples: it is never fetched.
	defaultModule = "infra.example"
	// languageVersion is behind the compiler's own, since the cue command refuses a module that is newer than itself.
	languageVersion = "v0.16.0"
)

// Platforms lists what there is a starter spec for.
func Platforms() []string { return []string{"lxd", "bridge", "openstack", "decort"} }

// A File is a path with slashes, and its text.
type File struct{ Path, Text string }

// A Project says which files to write.
type Project struct {
	Dir string
	// Platform is one of the [Platforms].
	Platform string
	Stack    string
	// Schemas adds the schemas as a CUE package, which the spec then uses.
	Schemas bool
	// Workflow adds the pull request workflow of "github" or "gitlab"; any other value adds none.
	Workflow string
}

// Files returns a spec, a policy and a .gitignore, and what else the project asks for.
func (p Project) Files() ([]File, error) {
	extra := workflowFiles(p.Workflow)
	spec := strings.Replace(template(p.Platform+".cue"), "STACK", p.Stack, 1)
	if len(extra) > 0 {
		spec = perEnvironment(spec)
	}
	if p.Schemas {
		module, err := moduleOf(p.Dir)
		if err != nil {
			return nil, err
		}
		importLine := fmt.Sprintf("import %q", module+"/schemas")
		spec = withSchemas(spec, importLine)
		extra = append(extra,
			File{modulePath, fmt.Sprintf("module: %q\nlanguage: version: %q\n", defaultModule, languageVersion)},
			File{"schemas/schemas.cue", reference.Package("schemas")},
			File{"check.cue", strings.Replace(template("check.cue"), `import "IMPORT"`, importLine, 1)})
	}
	return append([]File{{SpecPath, spec}, {PolicyPath, template("rules.cue")}, {ignorePath, template("gitignore")}}, extra...), nil
}

// Lacking says what a file that was there already needs, to work with the new ones.
func (p Project) Lacking(path string) (edits []string) {
	data, _ := maxsize.Settings.ReadFile(filepath.Join(p.Dir, path)) // what cannot be read lacks everything
	text := string(data)
	if path == ignorePath && !strings.Contains(text, ".plan") {
		edits = append(edits, addLine+".plan/")
	}
	if path == SpecPath && p.Schemas && !strings.Contains(text, "package infra") {
		edits = append(edits, addLine+"package infra")
	}
	if path == SpecPath && len(workflowFiles(p.Workflow)) > 0 {
		edits = append(edits, environmentEdits(text)...)
	}
	return edits
}

func workflowFiles(forge string) []File {
	switch forge {
	case "github":
		return []File{{".github/workflows/plan.yml", ci.GitHub}, {".github/workflows/plan-request.yml", ci.GitHubRequest}}
	case "gitlab":
		return []File{{".gitlab-ci.yml", ci.GitLab}}
	}
	return nil
}

// withSchemas puts each resource's definition before its fields, which lets an editor complete them.
func withSchemas(spec, importLine string) string {
	opening := regexp.MustCompile(`\{\n\t+kind: +"(\w+\.\w+)"`)
	spec = opening.ReplaceAllStringFunc(spec, func(match string) string {
		return "schemas." + reference.DefinitionName(opening.FindStringSubmatch(match)[1]) + " & " + match
	})
	return strings.Replace(spec, "package infra\n", "package infra\n\n"+importLine+"\n", 1)
}

// moduleOf returns the path of the CUE module in dir, or of the one to be made there.
func moduleOf(dir string) (string, error) {
	data, err := maxsize.Settings.ReadFile(filepath.Join(dir, modulePath))
	if errors.Is(err, fs.ErrNotExist) {
		return defaultModule, nil
	} else if err != nil {
		return "", err
	}
	file, err := modfile.ParseNonStrict(data, modulePath)
	if err != nil {
		return "", fmt.Errorf("cannot add the schemas to this CUE module: %w", err)
	}
	return file.ModuleRootPath(), nil
}

func template(name string) string {
	data, err := templates.ReadFile("files/" + name)
	if err != nil {
		panic(err) // the files are part of the binary
	}
	return string(data)
}

// StackName returns the nearest text that can name a stack.
func StackName(text string) string {
	const longest = 80 // leaves room for an environment
	name := strings.TrimLeft(regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(text, "-"), ".-")
	if name == "" {
		return "infra"
	}
	return name[:min(len(name), longest)]
}

// Create writes the file below dir, unless something is at its path already.
func (f File) Create(dir string) (created bool, err error) {
	path := filepath.Join(dir, f.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.WriteString(f.Text)
	err = errors.Join(err, file.Close())
	if err != nil {
		// Half a file would be kept by the next run.
		return false, errors.Join(err, os.Remove(path))
	}
	return true, nil
}
