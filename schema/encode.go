package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
)

// canonical makes the bytes of a document depend only on its meaning.
var canonical = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// Encode returns a document as indented JSON whose bytes depend only on its meaning.
func Encode(document any) ([]byte, error) {
	var out bytes.Buffer
	err := EncodeTo(&out, document)
	return out.Bytes(), err
}

// EncodeTo writes what [Encode] returns, without holding all of it in memory.
func EncodeTo(out io.Writer, document any) error {
	if err := json.MarshalWrite(out, document, canonical, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := io.WriteString(out, "\n")
	return err
}
