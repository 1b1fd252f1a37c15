package maxsize

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestALimitHoldsToTheByte(t *testing.T) {
	for size, want := range map[Limit]error{0: nil, Secret: nil, Secret + 1: TooLargeError{Secret}} {
		data, path := bytes.Repeat([]byte("x"), int(size)), filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		for sort, read := range map[string]func() ([]byte, error){
			"file":   func() ([]byte, error) { return Secret.ReadFile(path) },
			"stream": func() ([]byte, error) { return Secret.Read(bytes.NewReader(data)) },
		} {
			got, err := read()
			if !errors.Is(err, want) || err == nil && !bytes.Equal(got, data) {
				t.Errorf("a %s of %d bytes gives %d bytes and %v, want %v", sort, size, len(got), err, want)
			}
		}
	}
}

func TestALargeFileIsRefusedUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "plan.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := file.Truncate(2 << 30); err != nil {
		t.Fatal(err)
	}
	if _, err := Document.Read(file); !errors.Is(err, TooLargeError{Document}) {
		t.Errorf("got %v", err)
	}
	if offset, err := file.Seek(0, io.SeekCurrent); offset != 0 || err != nil {
		t.Errorf("%d bytes were read: %v", offset, err)
	}
}
