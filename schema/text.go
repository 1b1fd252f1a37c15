package schema

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A LineError is a mistake on one line of a file whose name the caller knows.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// errorAt returns a [LineError] for the line that holds the byte at an offset.
func errorAt(text []byte, offset int64, format string, args ...any) error {
	before := text[:min(offset, int64(len(text)))]
	return &LineError{Line: 1 + bytes.Count(before, []byte("\n")), Err: fmt.Errorf(format, args...)}
}

// CleanText returns a text file as UTF-8 with LF line ends and no byte-order mark.
// The file is UTF-8, or UTF-16 with a mark, which is what a PowerShell redirect writes.
func CleanText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the file has NUL bytes, as UTF-16 without a byte-order mark does: save it as UTF-8")
	}
	// IndexRune finds what is not UTF-8, and the U+FFFD that decoding puts for damaged UTF-16.
	if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 && !utf8.Valid(data) {
		return nil, errorAt(text, int64(at), "a character is cut off or not UTF-8: save the file as UTF-8")
	}
	if bytes.IndexByte(text, '\r') < 0 {
		return text, nil
	}
	if bytes.IndexByte(text, '\n') < 0 {
		return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
