package schema

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// CleanText returns a text file as UTF-8 with LF line ends and no byte-order
// mark, however an editor or a PowerShell redirect saved it.
func CleanText(data []byte) ([]byte, error) {
	if order, wide := utf16Order(data); wide {
		if len(data)%2 != 0 {
			return nil, errors.New("the file is UTF-16 and is cut off in the middle of a character")
		}
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil {
			return nil, fmt.Errorf("the file is not valid UTF-16: %w", err)
		}
		data = decoded
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", firstBadLine(data))
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		if bytes.IndexByte(data, '\n') < 0 {
			data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
		}
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its byte-order mark or by a first character that is ASCII.
func utf16Order(data []byte) (order unicode.Endianness, wide bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

func firstBadLine(data []byte) int {
	number := 1
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
		number++
	}
	return number
}
