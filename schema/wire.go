package schema

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// The keys that stand for placeholders in JSON. A spec cannot use them as its own.
const (
	RefKey    = "$ref"
	SecretKey = "$secret"
	JoinKey   = "$join"
)

// filtersKey stands beside [RefKey] or [SecretKey].
const filtersKey = "filters"

// ToWire turns the templates in a JSON value into plain strings and $ref, $secret and $join objects.
func ToWire(value any) any {
	if !hasTemplate(value) {
		return value
	}
	return mapLeaves(value, func(s string) any {
		parts, err := ParseTemplate(s)
		if err != nil || len(parts) == 0 {
			return s
		}
		pieces := make([]any, len(parts))
		for i, part := range parts {
			pieces[i] = partToWire(part)
		}
		if len(pieces) == 1 {
			return pieces[0]
		}
		return Props{JoinKey: pieces}
	})
}

func partToWire(part Part) any {
	if part.Text != "" {
		return part.Text
	}
	placeholder := Props{RefKey: part.Ref.String()}
	if part.Secret != "" {
		placeholder = Props{SecretKey: string(part.Secret)}
	}
	var filters []any
	for _, filter := range part.Filters.List() {
		filters = append(filters, filter)
	}
	if filters != nil {
		placeholder[filtersKey] = filters
	}
	return placeholder
}

// partFromWire accepts only what [partToWire] writes.
func partFromWire(piece any) (Part, error) {
	if text, ok := piece.(string); ok {
		return Part{Text: text}, nil
	}
	malformed := errors.New("a $ref, $secret or $join object is malformed")
	placeholder, _ := piece.(Props)
	body, ok := placeholder[RefKey].(string)
	if secret, isSecret := placeholder[SecretKey].(string); isSecret {
		body, ok = secretPrefix+secret, true
	}
	if !ok {
		return Part{}, malformed
	}
	filters, _ := placeholder[filtersKey].([]any)
	for _, filter := range filters {
		body += filterSeparator + fmt.Sprint(filter)
	}
	part, err := parsePlaceholder(body)
	if err == nil && !reflect.DeepEqual(partToWire(part), piece) {
		err = malformed
	}
	return part, err
}

// fromWire is the inverse of [ToWire]. It reuses the value's maps and lists.
func fromWire(value any) (_ any, err error) {
	switch v := value.(type) {
	case string:
		if strings.Contains(v, placeholderOpen) {
			return Escape(v), nil
		}
	case []any:
		for i := range v {
			v[i], err = fromWire(v[i])
			if err != nil {
				return nil, err
			}
		}
	case Props:
		if v[RefKey] != nil || v[SecretKey] != nil || v[JoinKey] != nil {
			return wireTemplate(v)
		}
		return v, propsFromWire(v)
	}
	return value, nil
}

func propsFromWire(props Props) (err error) {
	for key, item := range props {
		props[key], err = fromWire(item)
		if err != nil {
			return err
		}
	}
	return nil
}

func wireTemplate(object Props) (_ string, err error) {
	pieces, joined := object[JoinKey].([]any)
	if !joined || len(object) != 1 {
		pieces = []any{object}
	}
	parts := make([]Part, len(pieces))
	for i, piece := range pieces {
		parts[i], err = partFromWire(piece)
		if err != nil {
			return "", err
		}
	}
	return FormatTemplate(parts), nil
}

func propsToWire(props Props) Props { return ToWire(props).(Props) }

type (
	wireResource    Resource
	wireConnection  Connection
	wireChange      Change
	wireObservation Observation
)

// MarshalJSONTo implements [json.MarshalerTo].
func (r Resource) MarshalJSONTo(out *jsontext.Encoder) error {
	r.Props, r.References = propsToWire(r.Props), propsToWire(r.References)
	return json.MarshalEncode(out, (*wireResource)(&r))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (r *Resource) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*wireResource)(r)); err != nil {
		return err
	}
	return errors.Join(propsFromWire(r.Props), propsFromWire(r.References))
}

// MarshalJSONTo implements [json.MarshalerTo].
func (c Connection) MarshalJSONTo(out *jsontext.Encoder) error {
	c.Props = propsToWire(c.Props)
	return json.MarshalEncode(out, (*wireConnection)(&c))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c *Connection) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*wireConnection)(c)); err != nil {
		return err
	}
	return propsFromWire(c.Props)
}

// MarshalJSONTo implements [json.MarshalerTo].
func (c Change) MarshalJSONTo(out *jsontext.Encoder) error {
	c.From, c.To = ToWire(c.From), ToWire(c.To)
	return json.MarshalEncode(out, (*wireChange)(&c))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c *Change) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*wireChange)(c)); err != nil {
		return err
	}
	var badFrom, badTo error
	c.From, badFrom = fromWire(c.From)
	c.To, badTo = fromWire(c.To)
	return errors.Join(badFrom, badTo)
}

// MarshalJSONTo implements [json.MarshalerTo].
func (o Observation) MarshalJSONTo(out *jsontext.Encoder) error {
	o.Fields = propsToWire(o.Fields)
	return json.MarshalEncode(out, (*wireObservation)(&o))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (o *Observation) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*wireObservation)(o)); err != nil {
		return err
	}
	return propsFromWire(o.Fields)
}

// MarshalJSONTo implements [json.MarshalerTo].
func (o Outputs) MarshalJSONTo(out *jsontext.Encoder) error {
	return json.MarshalEncode(out, propsToWire(Props(o)))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (o *Outputs) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*Props)(o)); err != nil {
		return err
	}
	return propsFromWire(*o)
}
