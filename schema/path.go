package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Path leads to a value inside [Props]. In a list, an element is selected by
// its "name" field or else by its index. It is written as in CUE: config."limits.cpu".
type Path []string

func (p Path) String() string {
	text := make([]byte, 0, 64)
	for i, key := range p {
		if i > 0 {
			text = append(text, '.')
		}
		if plainKey(key) {
			text = append(text, key...)
		} else {
			text = strconv.AppendQuote(text, key)
		}
	}
	return string(text)
}

// JoinPaths lists paths for a message.
func JoinPaths(paths []Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = path.String()
	}
	return strings.Join(names, ", ")
}

func plainKey(key string) bool {
	for i, c := range key {
		letter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_'
		digit, startsDefinition := c >= '0' && c <= '9', c == '#' && i == 0
		if !letter && !digit && !startsDefinition {
			return false
		}
	}
	return key != ""
}

// ParsePath is the inverse of [Path.String].
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; ; {
		key, _, _ := strings.Cut(rest, ".")
		length := len(key)
		if strings.HasPrefix(rest, `"`) {
			quoted, err := strconv.QuotedPrefix(rest)
			if err != nil {
				break
			}
			length = len(quoted)
			key, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		} else if !plainKey(key) {
			break
		}
		path = append(path, key)
		rest = rest[length:]
		if rest == "" {
			return path, nil
		}
		var more bool
		rest, more = strings.CutPrefix(rest, ".")
		if !more {
			break
		}
	}
	return nil, fmt.Errorf("%q is not a field path", text)
}

// MarshalText implements [encoding.TextMarshaler].
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePath(string(text))
	return err
}

// HasPrefix reports whether the path is prefix, or leads through it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// Lookup returns the value at the path, or nil.
func (p Path) Lookup(value any) any {
	for _, key := range p {
		switch v := value.(type) {
		case Props:
			value = v[key]
		case []any:
			value = element(v, key)
		default:
			return nil
		}
	}
	return value
}

func element(list []any, key string) any {
	for _, item := range list {
		if named, ok := item.(Props); ok && named["name"] == key {
			return item
		}
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}

// With returns a copy of props that has value at the path, or nothing there if
// value is nil. The path leads through structs only. For many paths, use [Apply].
func (p Path) With(props Props, value any) Props {
	if len(p) > 1 {
		inner, _ := props[p[0]].(Props)
		value = p[1:].With(inner, value)
	}
	out := make(Props, len(props)+1)
	maps.Copy(out, props)
	if value == nil {
		delete(out, p[0])
	} else {
		out[p[0]] = value
	}
	return out
}
