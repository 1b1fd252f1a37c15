package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/maxsize"
)

// export durably writes the adoption document of the objects that the run will forget.
// It adds to a document of the same state, so that a second run loses nothing of the first.
func (r *run) export() error {
	path := r.options.Export
	if path == "" {
		return nil
	}
	document := &schema.Adoption{Format: schema.StateFormat, Abandoned: r.state.Stack, Lineage: r.lineage, Records: map[string]*schema.Record{}}
	earlier, err := maxsize.Document.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nothing was forgotten", err)
	}
	if len(earlier) > 0 {
		if document, err = kinds.ReadAdoption(earlier); err != nil || document.Lineage != r.lineage {
			return schema.Problem{Message: path + " exists and is not an adoption document of this stack; nothing was forgotten", Hint: "choose another file for --export"}
		}
	}
	for _, o := range r.objects {
		if o.pending(schema.Forget) != nil && o.record.HoldsObject() && !o.record.IsLookup() {
			document.Records[o.key] = o.record
		}
	}
	data, err := schema.Encode(document)
	if err == nil {
		err = writeDurably(path, data)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; nothing was forgotten", path, err)
	}
	return nil
}

// writeDurably replaces a file in one step that survives a power cut.
func writeDurably(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".plan-export-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		_ = folder.Close()
	}
	return nil
}
