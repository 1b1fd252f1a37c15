package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// DecodeDocument reads a JSON file of ours, however it was saved. It refuses an
// unknown or repeated key, and says on which line a mistake is.
func DecodeDocument(data []byte, into any) error {
	data, err := CleanText(data)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty")
	}
	err = json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fmt.Errorf("line %d: the key %q is repeated", lineAt(syntax.ByteOffset), syntax.JSONPointer.LastToken())
		case syntax.ByteOffset >= int64(len(bytes.TrimSpace(data))) || strings.Contains(err.Error(), "unexpected EOF"):
			return errors.New("the file is cut off")
		}
		return fmt.Errorf("line %d: not JSON: %w", lineAt(syntax.ByteOffset), syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return fmt.Errorf("line %d: unknown key %q", lineAt(semantic.ByteOffset), semantic.JSONPointer.LastToken())
		case errors.Is(err, strconv.ErrSyntax):
			return fmt.Errorf("line %d: the value at %q must be a whole number, with no point or exponent", lineAt(semantic.ByteOffset), semantic.JSONPointer)
		case semantic.Err != nil:
			return fmt.Errorf("line %d: %s: %w", lineAt(semantic.ByteOffset), semantic.JSONPointer, semantic.Err)
		}
		return fmt.Errorf("line %d: the value at %q has the wrong type", lineAt(semantic.ByteOffset), semantic.JSONPointer)
	}
	return err
}
