package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strconv"
)

// DecodeDocument reads a JSON file of ours, however it was saved. It refuses an
// unknown or repeated key. A mistake on one line is a [LineError].
func DecodeDocument(data []byte, into any) error {
	data, err := CleanText(data)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty")
	}
	err = json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		atEnd := syntax.ByteOffset >= int64(len(bytes.TrimSpace(data)))
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return errorAt(data, syntax.ByteOffset, "the key %q is repeated", syntax.JSONPointer.LastToken())
		case atEnd, errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the file is cut off")
		}
		return errorAt(data, syntax.ByteOffset, "not JSON: %w", syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, pointer := semantic.ByteOffset, semantic.JSONPointer
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return errorAt(data, offset, "unknown key %q", pointer.LastToken())
		case errors.Is(err, strconv.ErrSyntax):
			return errorAt(data, offset, "the value at %q must be a whole number, with no point or exponent", pointer)
		case semantic.Err != nil:
			return errorAt(data, offset, "%s: %w", pointer, semantic.Err)
		}
		return errorAt(data, offset, "the value at %q has the wrong type", pointer)
	}
	return err
}
