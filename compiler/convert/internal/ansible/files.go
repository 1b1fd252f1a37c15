package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

// read finds a file as Ansible does: in the role, beside the file that names it and beside the playbook, each time first in a subfolder.
func (s *scope) read(from input.Place, subfolder, name string) (file, text string, err error) {
	if strings.HasPrefix(name, "~") {
		return "", "", fmt.Errorf("%s is in a home folder, which is not read: copy it beside the playbook", name)
	}
	for _, folder := range []string{cmp.Or(s.role, filepath.Dir(from.File)), filepath.Dir(from.File), filepath.Dir(s.playbook)} {
		for _, inside := range []string{subfolder, ""} {
			file = input.Beside(filepath.Join(folder, inside, "x"), name)
			if text, err = s.readFile(file); err == nil || s.exists(file) {
				return file, text, err
			}
		}
	}
	return "", "", err
}

func (s *scope) readFile(file string) (string, error) {
	text, err := s.Folder.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist", file)
	}
	if strings.HasPrefix(text, "$ANSIBLE_VAULT;") {
		return "", fmt.Errorf("%s is encrypted: decrypt it with ansible-vault first", file)
	}
	return text, err
}

func (s *scope) exists(file string) bool {
	if _, isInside := s.Folder.Inside(file); !isInside {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && !info.IsDir()
}

var extensions = []string{".yml", ".yaml", ".json", ""}

// filesAt returns the file at a path that may lack its extension, or else the files of the folder there.
func (s *scope) filesAt(path string) (files []string) {
	for _, extension := range extensions {
		if s.exists(path + extension) {
			return []string{path + extension}
		}
	}
	if _, isInside := s.Folder.Inside(path); !isInside {
		return nil
	}
	entries, _ := os.ReadDir(path) // it need not be there
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); slices.Contains(extensions, filepath.Ext(file)) && s.exists(file) {
			files = append(files, file)
		}
	}
	return files
}

// optionalFile returns the YAML of a file that Ansible finds by itself, or nil.
func (s *scope) optionalFile(file string) *input.Node {
	text, err := s.readFile(file)
	if err != nil {
		s.leaveOutFile(file, err.Error())
		return nil
	}
	return s.parse(file, text)
}

func (s *scope) leaveOutFile(file, why string) {
	if !s.unread[file] {
		s.unread[file] = true
		s.leaveOutGuard("", draft.Gapf(input.Place{File: file, Line: 1}, "%s", why))
	}
}

// leaveOutInventory names each file of variables that could be about the play's hosts, and is neither read nor given with -e.
func (s *scope) leaveOutInventory(read []string) {
	top := filepath.Dir(s.playbook)
	for _, pattern := range []string{"*_vars/*", "inventory/*_vars/*", "inventory/*/*_vars/*", "inventories/*/*_vars/*"} {
		paths, _ := fs.Glob(os.DirFS(top), pattern) // the patterns are well formed
		for _, path := range paths {
			folder, owner := filepath.Base(filepath.Dir(path)), filepath.Base(path)
			owner = strings.TrimSuffix(owner, filepath.Ext(owner))
			couldApply := (folder == "group_vars" || folder == "host_vars") && (!isLocal(s.hosts) || owner == "all" || isLocal(owner))
			for _, file := range s.filesAt(filepath.Join(top, path)) {
				isRead := slices.ContainsFunc(slices.Concat(read, s.Values), func(other string) bool { return s.isSameFile(file, other) })
				if couldApply && !isRead {
					s.leaveOutFile(file, "only the inventory says whether these variables count: if they do, give the file with -e")
				}
			}
		}
	}
}

func (s *scope) isSameFile(a, b string) bool {
	one, _ := s.Folder.Inside(a)
	other, isInside := s.Folder.Inside(b)
	return isInside && one == other
}

func (s *scope) parse(file, text string) *input.Node {
	document, err := input.Parse(file, text)
	problems, _ := errors.AsType[schema.Problems](err) // it returns nothing else
	s.problems = append(s.problems, problems...)
	if err != nil {
		return nil
	}
	return document
}

func (s *scope) roleFile(subfolder, name string) *input.Node {
	if files := s.filesAt(filepath.Join(s.role, subfolder, name)); len(files) > 0 {
		return s.optionalFile(files[0])
	}
	return nil
}

func (s *scope) findRole(name string) (string, error) {
	top := filepath.Dir(s.playbook)
	for _, parent := range []string{filepath.Join(top, "roles"), filepath.Dir(cmp.Or(s.role, s.playbook)), top, filepath.Join(top, "..", "roles")} {
		folder := input.Beside(filepath.Join(parent, "x"), name)
		if slices.ContainsFunc([]string{"tasks", "meta/main", "defaults/main"}, func(part string) bool { return len(s.filesAt(filepath.Join(folder, part))) > 0 }) {
			return folder, nil
		}
	}
	return "", fmt.Errorf("the role is not in %s: copy it there, or name a wider folder with --root", filepath.Join(top, "roles"))
}

// namedFile returns the YAML of the file that a value names. One that cannot be read is left out.
func (s *scope) namedFile(title, subfolder string, named *input.Node) (document *input.Node, isRead bool) {
	value := s.value(named)
	name, isKnown := value.(draft.Text)
	if !isKnown {
		s.leaveOutGuard(title, s.engine.Unfit(named.At, "the name of a file", value))
		return nil, false
	}
	file, text, err := s.read(named.At, subfolder, string(name))
	if err != nil {
		s.leaveOutGuard(title, draft.Gapf(named.At, "%s", err))
		return nil, false
	}
	return s.parse(file, text), true
}

func (s *scope) variablesFile(title string, named *input.Node) *input.Node {
	document, _ := s.namedFile(title, "vars", named)
	return document
}

// include returns a file of tasks or plays and the scope for it, or nil.
func (s *scope) include(title, subfolder string, named *input.Node) (*scope, *input.Node) {
	document, isRead := s.namedFile(title, subfolder, named)
	if !isRead {
		return nil, nil
	}
	return s.deeper(named.At), document
}

// deeper returns the scope for another file, or nil.
func (s *scope) deeper(at input.Place) *scope {
	const most = 100 // whatever the flag says, so that a file that includes itself ends
	if s.depth >= min(s.MaxDepth, most) {
		s.engine.Stop(at, fmt.Sprintf("roles and included files nest more than %d deep", s.depth), "look for one that includes itself, or raise --max-depth")
		return nil
	}
	inner := s.inner()
	inner.depth++
	return inner
}
