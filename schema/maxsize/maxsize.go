// Package maxsize reads files and replies, each sort up to a limit of its own. docs/limits.md lists them.
package maxsize

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A Limit is the most bytes that one sort of input may have.
type Limit int64

const (
	// Secret is for a file that holds a secret.
	Secret Limit = 1 << 20
	// Settings is for a file that says where and how to log in, and for other short files that people write.
	Settings Limit = 16 << 20
	// Source is several times a spec of 100,000 resources that are all written out.
	Source Limit = 128 << 20
	// Reply is for one answer of a server, and for all that a host says over one SSH connection.
	Reply Limit = 256 << 20
	// Document is several times a plan, an export or an adoption document of 100,000 resources.
	Document Limit = 1 << 30
)

// A TooLargeError says that an input passes its limit.
type TooLargeError struct{ Limit Limit }

func (e TooLargeError) Error() string {
	noun := "file"
	if e.Limit == Reply {
		noun = "reply"
	}
	if e.Limit >= 1<<30 {
		return fmt.Sprintf("the %s is larger than %d GiB", noun, e.Limit>>30)
	}
	return fmt.Sprintf("the %s is larger than %d MiB", noun, e.Limit>>20)
}

// ReadFile is [os.ReadFile] within the limit.
func (l Limit) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return l.Read(file)
}

// Read is [io.ReadAll] within the limit. A file that is too large is refused unread. A pipe has no size, so it is read up to the limit.
func (l Limit) Read(in io.Reader) ([]byte, error) {
	var tooLarge error = TooLargeError{l}
	var data bytes.Buffer
	if file, isFile := in.(*os.File); isFile {
		tooLarge = &fs.PathError{Op: "read", Path: file.Name(), Err: tooLarge}
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.Size() > int64(l) {
			return nil, tooLarge
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	size, err := data.ReadFrom(io.LimitReader(in, int64(l)+1))
	if size > int64(l) {
		return nil, tooLarge
	}
	return data.Bytes(), err
}

// Reader returns a stream that fails where it passes the limit.
func (l Limit) Reader(in io.ReadCloser) io.ReadCloser {
	return &limitedReader{ReadCloser: in, limit: l, left: int64(l)}
}

type limitedReader struct {
	io.ReadCloser
	limit Limit
	left  int64
}

func (r *limitedReader) Read(data []byte) (int, error) {
	size, err := r.ReadCloser.Read(data)
	if int64(size) > r.left {
		size, err = int(r.left), TooLargeError{r.limit}
	}
	r.left -= int64(size)
	return size, err
}
