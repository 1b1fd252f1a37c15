package schema

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Context is what a plan holds for analysis alone: how things stand before it, and what was seen around the stack.
// Exec does not read it. Its texts are all public.
type Context struct {
	// Before holds each object that exists and differs from its resource or has none, by its address or else its key.
	Before map[string]Object `json:"before,omitempty"`
	// Added lists the resources that have no object yet. Before a stack's first run that is all that Before lacks, and none is listed.
	Added []string `json:"added,omitempty"`
	// Unlisted holds, by address, what an object has besides the fields of its resource.
	Unlisted map[string]PublicFields `json:"unlisted,omitempty"`
	// Outside holds the objects of others that were seen, by the address of their lookup or else by [OutsideAddress].
	Outside map[string]Object `json:"outside,omitempty"`
	// Sizes holds what each size that a machine asks for amounts to, by the label of its connection.
	Sizes map[string]map[string]Size `json:"sizes,omitempty"`
	// Quotas holds the limits that were seen, by [ConnectionName] and by what they limit. They change with the work of others, and so are outside the digest.
	Quotas map[string]map[Measure]Quota `json:"quotas,omitempty"`
}

// An Object is the public part of a real object.
type Object struct {
	Kind       string       `json:"kind"`
	Name       string       `json:"name"`
	Connection string       `json:"connection,omitzero"`
	Fields     PublicFields `json:"fields"`
}

// PublicFields are props without the texts that their kind does not publish.
type PublicFields Props

// MarshalJSONTo implements [json.MarshalerTo].
func (f PublicFields) MarshalJSONTo(out *jsontext.Encoder) error {
	return json.MarshalEncode(out, Outputs(f))
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (f *PublicFields) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	return json.UnmarshalDecode(in, (*Outputs)(f))
}

// PublicPart returns props without their private texts, and without the structs that those leave empty.
func (k *Kind) PublicPart(props Props) PublicFields {
	public, _ := k.publicPart(nil, props).(Props)
	return public
}

func (k *Kind) publicPart(path Path, value any) any {
	switch value := value.(type) {
	case string:
		if !k.Publishes(path) {
			return nil
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = k.publicPart(path, item)
		}
		return slices.DeleteFunc(items, func(item any) bool { return item == nil })
	case Props:
		members := Props{}
		for key, member := range value {
			if public := k.publicPart(path.below(key), member); public != nil {
				members[key] = public
			}
		}
		if len(members) == 0 {
			return nil
		}
		return members
	}
	return value
}

// OutsideAddress stands for an object that a resource names and the spec does not have. No resource's address has a colon.
func OutsideAddress(kind, name, connection string) string {
	if connection != "" {
		name += "@" + connection
	}
	return kind + ":" + name
}

// A Size is what a machine gets, with its memory in MiB.
type Size struct {
	CPUs   int64 `json:"cpus"`
	Memory int64 `json:"memory"`
}

// A Quota is a limit, with what all the objects under it use.
type Quota struct {
	Limit int64 `json:"limit"`
	Used  int64 `json:"used"`
}

// Surroundings are what a live observation saw besides the fields that the stack manages. Their parts are as in a [Context].
type Surroundings struct {
	Unlisted map[string]PublicFields
	Outside  map[string]Object
	Quotas   map[string]map[Measure]Quota
	// Failures say why something could not be seen.
	Failures []string
}

const sizeFactPrefix = "size "

// Fact returns the fact that records what a machine gets when it asks for a size by that name.
func (s Size) Fact(name string) map[string]string {
	return map[string]string{sizeFactPrefix + name: fmt.Sprint(s.CPUs, s.Memory)}
}

// SizesIn yields each [Size.Fact] among some facts.
func SizesIn(facts map[string]string) iter.Seq2[string, Size] {
	return func(yield func(string, Size) bool) {
		for key, value := range facts {
			name, isSize := strings.CutPrefix(key, sizeFactPrefix)
			if !isSize {
				continue
			}
			var size Size
			if _, err := fmt.Sscan(value, &size.CPUs, &size.Memory); err == nil && !yield(name, size) {
				return
			}
		}
	}
}
