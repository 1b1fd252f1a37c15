package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"

	"github.com/plan/plan/schema/parallel"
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
	if err := json.MarshalWrite(out, document, onAllCores(canonical), jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := io.WriteString(out, "\n")
	return err
}

// onAllCores adds to some options that actions and resources, which are nearly all of a plan, are encoded side by side.
func onAllCores(options json.Options) json.Options {
	type encoded struct {
		data []byte
		err  error
	}
	encode := func(value any) encoded {
		data, err := json.Marshal(value, options, jsontext.AllowDuplicateNames(true)) // WriteValue checks the names
		return encoded{data, err}
	}
	actions := json.MarshalToFunc(func(out *jsontext.Encoder, actions []*Action) error {
		err := out.WriteToken(jsontext.BeginArray)
		for _, action := range parallel.Map(actions, func(action *Action) encoded { return encode(action) }) {
			if err := errors.Join(action.err, out.WriteValue(action.data)); err != nil {
				return err
			}
		}
		return errors.Join(err, out.WriteToken(jsontext.EndArray))
	})
	resources := json.MarshalToFunc(func(out *jsontext.Encoder, resources map[string]*Resource) error {
		err := out.WriteToken(jsontext.BeginObject)
		for address, resource := range parallel.Map(SortedKeys(resources), func(address string) encoded { return encode(resources[address]) }) {
			if err := errors.Join(resource.err, out.WriteToken(jsontext.String(address)), out.WriteValue(resource.data)); err != nil {
				return err
			}
		}
		return errors.Join(err, out.WriteToken(jsontext.EndObject))
	})
	others, _ := json.GetOption(options, json.WithMarshalers)
	return json.JoinOptions(options, json.WithMarshalers(json.JoinMarshalers(actions, resources, others)))
}
