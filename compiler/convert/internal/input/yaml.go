package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// A Node is a YAML value. Its methods take nil for a value that is not there.
type Node struct {
	At Place
	// Value is nil, a bool, an int64, a float64, a string, a []*Node or a []Pair.
	Value any
	// Typed is a scalar as it was written.
	Typed string
	// Tag is one of the file's own, such as "!vault".
	Tag string
	// Comment stands above an item of a list, or above the key of a value.
	Comment string
}

// A Pair is one key of a mapping. At is the line of the key.
type Pair struct {
	Key   string
	At    Place
	Value *Node
}

// IsNull reports whether a value is null or not there.
func (n *Node) IsNull() bool { return n == nil || n.Value == nil }

func as[T any](n *Node) (value T, is bool) {
	if n != nil {
		value, is = n.Value.(T)
	}
	return value, is
}

// IsMap reports whether a value is a mapping.
func (n *Node) IsMap() bool { _, is := as[[]Pair](n); return is }

// IsList reports whether a value is a sequence.
func (n *Node) IsList() bool { _, is := as[[]*Node](n); return is }

// Pairs returns the keys of a mapping, in order, and none for any other value.
func (n *Node) Pairs() []Pair { pairs, _ := as[[]Pair](n); return pairs }

// Items returns the items of a sequence, and none for any other value.
func (n *Node) Items() []*Node { items, _ := as[[]*Node](n); return items }

// OneOrMore returns the items of a sequence, or else the value alone.
func (n *Node) OneOrMore() []*Node {
	if n.IsNull() || n.IsList() {
		return n.Items()
	}
	return []*Node{n}
}

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	for _, pair := range n.Pairs() {
		if pair.Key == key {
			return pair.Value
		}
	}
	return nil
}

// Text returns a scalar as it was written, and "" for any other value.
func (n *Node) Text() string {
	if n.IsNull() {
		return ""
	}
	return n.Typed
}

// Load reads a YAML or JSON file that the user has named. Its error is [schema.Problems].
func Load(name string) (*Node, error) {
	text, err := ReadNamed(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, text)
}

// Parse reads one YAML document, by the rules of YAML 1.1. It returns nil for an empty one. Its error is [schema.Problems].
func Parse(name, text string) (*Node, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err == nil {
		err = decoder.Decode(&next)
	}
	r := &reader{name: name}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, schema.Problems{source.YAMLProblem(name, []byte(text), err)}
	case err == nil && next.Content[0].ShortTag() != "!!null":
		r.fail(&next, "a second YAML document starts here", "keep one document in the file")
	}
	root := r.node(document.Content[0])
	return root, r.problems.Err()
}

type reader struct {
	name       string
	problems   schema.Problems
	expanding  []*yaml.Node // the aliases that lead here
	aliasNodes int
}

func (r *reader) fail(at *yaml.Node, message, hint string) {
	r.problems = append(r.problems, Place{r.name, at.Line}.Problem(message, hint))
}

func (r *reader) node(from *yaml.Node) *Node {
	n := &Node{At: Place{r.name, from.Line}, Comment: commentText(from.HeadComment)}
	if len(r.expanding) > 0 {
		r.aliasNodes++
		if r.aliasNodes == source.MaxAliasNodes {
			r.fail(r.expanding[0], fmt.Sprintf("aliases expand to more than %d nodes", source.MaxAliasNodes), "use fewer aliases inside anchors")
		}
		if r.aliasNodes >= source.MaxAliasNodes {
			return n
		}
	}
	if !strings.HasPrefix(from.Tag, "!!") {
		n.Tag = from.Tag
	}
	switch from.Kind {
	case yaml.AliasNode:
		if slices.Contains(r.expanding, from) {
			r.fail(from, fmt.Sprintf("the anchor %q contains itself", from.Value), "remove the alias from inside it")
			return n
		}
		r.expanding = append(r.expanding, from)
		defer func() { r.expanding = r.expanding[:len(r.expanding)-1] }()
		return r.node(from.Alias)
	case yaml.MappingNode:
		n.Value = r.pairs(from)
	case yaml.SequenceNode:
		items := make([]*Node, len(from.Content))
		for i, item := range from.Content {
			items[i] = r.node(item)
		}
		n.Value = items
	default:
		n.Value, n.Typed = from.Value, from.Value
		if isPlain := from.Style == 0 || from.Style == yaml.TaggedStyle && from.Tag != "!!str"; isPlain {
			n.Value = Scalar(from.Value)
		}
	}
	return n
}

// pairs lets the last of two equal keys win, and any key win over a merged one.
func (r *reader) pairs(mapping *yaml.Node) []Pair {
	pairs, positions := []Pair{}, map[string]int{}
	put := func(pair Pair, wins bool) {
		if i, isGiven := positions[pair.Key]; !isGiven {
			positions[pair.Key], pairs = len(pairs), append(pairs, pair)
		} else if wins {
			pairs[i] = pair
		}
	}
	for written := range slices.Chunk(mapping.Content, 2) {
		key, value := r.node(written[0]), r.node(written[1])
		switch {
		case key.IsMap() || key.IsList():
			r.fail(written[0], "a key must be text", "if the value starts with a brace, put it in quotes")
		case written[0].ShortTag() == "!!merge":
			for _, merged := range value.OneOrMore() {
				for _, pair := range merged.Pairs() {
					put(pair, false)
				}
			}
		default:
			value.Comment = key.Comment
			put(Pair{key.Typed, key.At, value}, true)
		}
	}
	return pairs
}

func commentText(comment string) string {
	var lines []string
	for line := range strings.Lines(comment) {
		if line = strings.Trim(line, "# \t\n"); plaintext.IsSecret(nil, schema.Escape(line)) {
			line = "(This line of the comment seemed to hold a password.)"
		}
		lines = append(lines, line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

var (
	words = map[string]any{
		"": nil, "~": nil, "null": nil, "Null": nil, "NULL": nil,
		"true": true, "True": true, "TRUE": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
		"false": false, "False": false, "FALSE": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	}
	integer  = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	fraction = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
)

// Scalar returns the value of a text that stands in YAML 1.1 without quotes.
func Scalar(text string) any {
	if value, isWord := words[text]; isWord {
		return value
	}
	digits := strings.ReplaceAll(text, "_", "")
	if number, err := strconv.ParseInt(digits, 0, 64); err == nil && integer.MatchString(text) {
		return number
	}
	if number, err := strconv.ParseFloat(digits, 64); err == nil && fraction.MatchString(text) {
		return number
	}
	return text
}
