package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/plan/plan/schema"
)

// A secretFolder holds the values that an import keeps out of its spec. It is made with the first of them.
type secretFolder struct {
	path string
	made bool
}

// save never changes a file, since an earlier spec may refer to it: another value gets another name.
func (f *secretFolder) save(name, value string) (schema.Secret, error) {
	if err := f.make(); err != nil {
		return "", err
	}
	file := path.Join(f.path, name)
	for n := 2; ; n++ {
		holds, err := writeOnce(file, value)
		if err != nil {
			return "", saveError(file, err)
		}
		if holds {
			return schema.Secret("file." + file), nil
		}
		file = fmt.Sprintf("%s-%d", path.Join(f.path, name), n)
	}
}

func (f *secretFolder) make() error {
	if f.made {
		return nil
	}
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return saveError(f.path, err)
	}
	ignore := path.Join(f.path, ".gitignore")
	ignoresAll, err := writeOnce(ignore, "*\n")
	if err != nil {
		return saveError(ignore, err)
	}
	if !ignoresAll {
		return fmt.Errorf("cannot save the private values: %s may let git see them\n    make it the one line *, or choose another --stack", ignore)
	}
	f.made = true
	return nil
}

func saveError(path string, err error) error {
	return fmt.Errorf("cannot save the private values: %w\n    run plan import in a folder where it can be written", fileError(path, err))
}

// writeOnce makes an owner-only file unless the name is taken, and reports whether the file holds the text.
func writeOnce(name, text string) (holds bool, err error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		present, err := os.ReadFile(name)
		return string(present) == text, err
	}
	if err != nil {
		return false, err
	}
	_, err = file.WriteString(text)
	return true, errors.Join(err, file.Close())
}
