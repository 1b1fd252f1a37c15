package salt

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
)

// Salt names files from a root that only its master knows. That is taken to be the converted file's folder, or one above it.

// load finds a file that a template names.
func (c *conversion) load(from input.Place, name string) (file, text string, err error) {
	const mostLevels = 8
	candidates := []string{input.Beside(from.File, name)}
	if isRelative := strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../"); !isRelative {
		candidates = nil
		for up := range mostLevels {
			candidates = append(candidates, filepath.Join(filepath.Dir(c.File), strings.Repeat("../", up), filepath.FromSlash(name)))
		}
	}
	for _, file := range candidates {
		if _, isInside := c.Folder.Inside(file); !isInside {
			continue
		}
		if text, err := c.Folder.Read(file); !errors.Is(err, fs.ErrNotExist) {
			return c.shortest(file), text, err
		}
	}
	return "", "", fmt.Errorf("%s is not in the folder that may be read: add it, or name a wider one with --root", name)
}

// shortest returns the name of a file without a way out of the converted file's folder and back in.
func (c *conversion) shortest(file string) string {
	from, _ := c.Folder.Inside(filepath.Dir(c.File))
	to, _ := c.Folder.Inside(file)
	if way, err := filepath.Rel(from, to); err == nil {
		return input.Beside(c.File, way)
	}
	return file
}

// findStates finds the file for a name such as "lxd.profiles" or ".profiles".
func (c *conversion) findStates(from input.Place, name string) (file, text string, err error) {
	rest := strings.TrimLeft(name, ".")
	stem := strings.ReplaceAll(rest, ".", "/")
	if dots := len(name) - len(rest); dots > 0 {
		stem = "./" + strings.Repeat("../", dots-1) + stem
	}
	if file, text, err = c.load(from, stem+".sls"); file != "" {
		return file, text, err
	}
	if file, text, initErr := c.load(from, stem+"/init.sls"); file != "" {
		return file, text, initErr
	}
	return "", "", err
}

// folderName returns that of the converted file's folder.
func (c *conversion) folderName() string {
	folder, err := filepath.Abs(filepath.Dir(c.File))
	if err != nil {
		return "init"
	}
	return filepath.Base(folder)
}

// pathOf returns a file's path from Salt's root.
func (c *conversion) pathOf(file string) string {
	inside, _ := c.Folder.Inside(file)
	if top, _ := c.Folder.Inside(c.File); path.Dir(top) == "." {
		return path.Join(c.folderName(), inside)
	}
	return inside
}

// nameOf returns what Salt calls a file, such as "lxd.profiles".
func (c *conversion) nameOf(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(c.pathOf(file), ".sls"), "/init"), "/", ".")
}
