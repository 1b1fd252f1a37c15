package pipeline

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/maxsize"
)

// A branch is a copy of plan-state/ENVIRONMENT, to which only the pipeline may push. It holds:
//
//	STACK.json              the export of each stack
//	approvals/NUMBER.json   the [approval] of each pull request
//	plans/STACK.json        the [deployment] that was last begun
//	specs/STACK.json        the [release] that the stack has taken
type branch struct {
	commit string // "" before the first push
	dir    string
}

// An approval says which plans have passed review at the last commit of a pull request.
type approval struct {
	Commit  string            `json:"commit"`
	Digests map[string]string `json:"digests"` // by stack
}

// A deployment keeps a plan, so that a later job for the same commit can finish it.
type deployment struct {
	Commit string         `json:"commit"`
	Plan   jsontext.Value `json:"plan"`
}

// A release is a spec as it was when a plan of its stack last succeeded.
type release struct {
	Meaning string `json:"meaning"`
	// Stacks holds what the last apply took from other stacks.
	Stacks map[string]schema.StackBasis `json:"stacks,omitempty"`
}

func releasePath(stack string) string     { return "specs/" + stack + ".json" }
func branchRef(environment string) string { return "refs/heads/plan-state/" + environment }
func approvalPath(r *request) string      { return fmt.Sprintf("approvals/%d.json", r.number) }
func deploymentPath(stack string) string  { return "plans/" + stack + ".json" }

func (j *Job) fetchBranch(environment string) (*branch, error) {
	listed, err := j.git.run("ls-remote", "origin", branchRef(environment))
	if err != nil {
		return nil, err
	}
	b := &branch{}
	if listed != "" {
		b.commit, err = j.git.fetch(branchRef(environment))
		if err != nil {
			return nil, err
		}
	}
	parent, err := os.MkdirTemp(j.work, "branch")
	if err != nil {
		return nil, err
	}
	b.dir = filepath.Join(parent, environment)
	return b, j.git.unpack(b.commit, b.dir)
}

// updateBranch pushes what edit changes. If another job has pushed meanwhile, it starts again from there.
func (j *Job) updateBranch(environment, message string, edit func(*branch) error) (*branch, error) {
	var refused error
	var tried string
	for {
		b, err := j.fetchBranch(environment)
		if err != nil {
			return nil, err
		}
		if refused != nil && b.commit == tried {
			return nil, fmt.Errorf("%w\nthe job has to be allowed to push to plan-state/%s: see docs/pipeline-setup.md", refused, environment)
		}
		if err := edit(b); err != nil {
			return nil, err
		}
		commit, err := b.commitChanges(message)
		if err != nil || commit == b.commit {
			return b, err
		}
		tried = b.commit
		if _, refused = j.git.run("push", "--quiet", "origin", commit+":"+branchRef(environment)); refused == nil {
			return b, nil
		}
	}
}

// commitChanges returns a commit of the folder as it now is.
func (b *branch) commitChanges(message string) (string, error) {
	g := git{index: b.dir + ".index"}
	if _, err := g.run("--work-tree", b.dir, "add", "--all", "--force", ":/"); err != nil {
		return "", err
	}
	tree, err := g.run("write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"-c", "user.name=plan", "-c", "user.email=plan@localhost", "commit-tree", tree, "-m", message}
	if b.commit != "" {
		before, err := g.run("rev-parse", b.commit+"^{tree}")
		if err != nil || before == tree {
			return b.commit, err
		}
		args = append(args, "-p", b.commit)
	}
	return g.run(args...)
}

// read leaves the document as it is if there is no such file.
func (b *branch) read(path string, document any) error {
	data, err := maxsize.Document.ReadFile(filepath.Join(b.dir, path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, document)
	}
	return err
}

func (b *branch) write(path string, document any) error {
	data, err := schema.Encode(document)
	if err != nil {
		return err
	}
	return writeFile(b.dir, path, data)
}

// An export is a stack's state, and the file that holds it.
type export struct {
	path  string
	state *schema.State
}

func (b *branch) exportPaths() ([]string, error) { return glob(b.dir, "*.json") }

// exports returns them by stack, whatever their files are called.
func (b *branch) exports() (map[string]export, error) {
	paths, err := b.exportPaths()
	if err != nil {
		return nil, err
	}
	exports := map[string]export{}
	for _, path := range paths {
		data, err := maxsize.Document.ReadFile(path)
		if err != nil {
			return nil, err
		}
		state, err := kinds.ReadExport(data)
		if err != nil {
			return nil, fmt.Errorf("the export %s: %w", filepath.Base(path), err)
		}
		exports[state.Stack] = export{path, state}
	}
	return exports, nil
}

// glob returns the paths that match a pattern below a folder.
func glob(dir, pattern string) ([]string, error) {
	paths, err := fs.Glob(os.DirFS(dir), filepath.ToSlash(filepath.Clean(pattern)))
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths, err
}
