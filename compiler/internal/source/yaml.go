package source

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"
	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
)

// MaxAliasNodes limits what the aliases of one YAML file expand to.
const MaxAliasNodes = 50_000

var leadingZero = regexp.MustCompile(`^[-+]?0[\d_]`)

// A yamlReader turns YAML's nodes into CUE syntax. CUE's own decoder forgets how a
// scalar or a key was typed, and lets a merge key override the keys above it.
type yamlReader struct {
	files    *Files
	name     string
	lines    *token.File
	starts   []int // of the lines
	problems schema.Problems

	expanding  []*yaml.Node // the aliases that lead here
	aliasNodes int
}

// readYAML returns the documents of a file, without their keys that only hold anchors.
func (f *Files) readYAML(in input) ([]ast.Expr, schema.Problems) {
	r := &yamlReader{files: f, name: in.name, lines: token.NewFile("/"+in.path, 0, len(in.data)+1)}
	r.lines.SetLinesForContent(in.data)
	r.starts = r.lines.Lines()
	var documents []ast.Expr
	for decoder := yaml.NewDecoder(bytes.NewReader(in.data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, r.problems
		case err != nil:
			return nil, schema.Problems{YAMLProblem(in.name, in.data, err)}
		}
		documents = append(documents, r.value(document.Content[0], nil))
	}
}

// YAMLProblem words the error that the parser has for a file.
func YAMLProblem(name string, data []byte, err error) schema.Problem {
	// The parser's errors are plain text, such as "yaml: line 3: …".
	source, message := name, strings.TrimPrefix(err.Error(), "yaml: ")
	if located, hasLine := strings.CutPrefix(message, "line "); hasLine {
		line, rest, _ := strings.Cut(located, ": ")
		source, message = source+":"+line, rest
	}
	problem := schema.Problem{Source: source, Message: "not YAML: " + message}
	if bytes.Contains(data, []byte("\n\t")) {
		problem.Hint = "indent with spaces, not tabs"
	} else if bytes.Contains(data, []byte("\u00a0")) {
		problem.Hint = "the file has a no-break space (U+00A0), which YAML does not take for a space: replace it"
	}
	return problem
}

func (r *yamlReader) fail(node *yaml.Node, message, hint string) ast.Expr {
	r.problems = append(r.problems, schema.Problem{Source: r.name + ":" + strconv.Itoa(node.Line), Message: message, Hint: hint})
	return ast.NewNull()
}

func (r *yamlReader) position(node *yaml.Node) token.Pos {
	line := min(node.Line, len(r.starts)) // YAML also counts U+2028 and the like as line ends
	return r.lines.Pos(min(r.starts[line-1]+node.Column-1, r.lines.Size()), token.NoRelPos)
}

func (r *yamlReader) value(node *yaml.Node, at schema.Path) ast.Expr {
	if len(r.expanding) > 0 {
		r.aliasNodes++
		if r.aliasNodes == MaxAliasNodes {
			r.fail(r.expanding[0], fmt.Sprintf("aliases expand to more than %d nodes", MaxAliasNodes), "write the spec in CUE, with a definition")
		}
		if r.aliasNodes >= MaxAliasNodes {
			return ast.NewNull()
		}
	}
	var expr ast.Expr
	switch node.Kind {
	case yaml.AliasNode:
		return r.alias(node, at)
	case yaml.MappingNode:
		expr = r.mapping(node, at)
	case yaml.SequenceNode:
		list := &ast.ListLit{}
		for i, item := range node.Content {
			list.Elts = append(list.Elts, r.value(item, append(at, strconv.Itoa(i))))
		}
		expr = list
	default:
		expr = r.scalar(node, at)
	}
	ast.SetPos(expr, r.position(node))
	return expr
}

func (r *yamlReader) alias(node *yaml.Node, at schema.Path) ast.Expr {
	if slices.Contains(r.expanding, node) {
		return r.fail(node, fmt.Sprintf("the anchor %q contains itself", node.Value), "remove the alias from inside it")
	}
	r.expanding = append(r.expanding, node)
	defer func() { r.expanding = r.expanding[:len(r.expanding)-1] }()
	return r.value(node.Alias, at)
}

func (r *yamlReader) mapping(node *yaml.Node, at schema.Path) ast.Expr {
	block, given := &ast.StructLit{}, map[string]bool{}
	var merges []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "a key must be text", "if the value starts with a brace, put it in quotes")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case len(at) == 0 && holdsAnchors(key.Value):
		default:
			label := ast.NewStringLabel(key.Value)
			ast.SetPos(label, r.position(key))
			block.Elts = append(block.Elts, &ast.Field{Label: label, Value: r.value(value, append(at, key.Value))})
			given[key.Value] = true
		}
	}
	for _, merge := range merges {
		merged, isMapping := r.value(merge, at).(*ast.StructLit)
		if !isMapping {
			r.fail(merge, "only a mapping can be merged", "write <<: *anchor, or a list of those")
			continue
		}
		r.problems = append(r.problems, r.files.repeatedKeysIn(merged)...)
		for _, decl := range merged.Elts {
			if name := labelName(decl.(*ast.Field)); !given[name] {
				block.Elts, given[name] = append(block.Elts, decl), true
			}
		}
	}
	return block
}

// holdsAnchors reports whether a top-level key is a helper, like a hidden field of CUE.
func holdsAnchors(key string) bool {
	return strings.HasPrefix(key, "_") || strings.HasPrefix(key, "x-")
}

func (r *yamlReader) scalar(node *yaml.Node, at schema.Path) ast.Expr {
	switch tag := node.ShortTag(); tag {
	case "!!str", "!!timestamp", "!!merge":
		return ast.NewString(node.Value)
	case "!!null":
		return ast.NewNull()
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return r.fail(node, "the !!binary value is not base64", "encode it again")
		}
		return ast.NewLit(token.STRING, literal.Bytes.Quote(string(data)))
	case "!!bool":
		var truth bool
		if node.Decode(&truth) != nil {
			return r.fail(node, node.Value+" is not a boolean", "write true or false")
		}
		lit := ast.NewBool(truth)
		r.files.typed[lit] = node.Value
		return lit
	case "!!int", "!!float":
		return r.number(node, at)
	default:
		return r.fail(node, fmt.Sprintf("the tag %s means nothing here", tag), "remove it, or put the value in quotes")
	}
}

func (r *yamlReader) number(node *yaml.Node, at schema.Path) ast.Expr {
	var parsed literal.NumInfo
	ambiguous := leadingZero.MatchString(node.Value)
	switch isNumber := !ambiguous && literal.ParseNum(node.Value, &parsed) == nil; {
	case isNumber && parsed.IsInt():
		return ast.NewLit(token.INT, node.Value)
	case isNumber:
		return ast.NewLit(token.FLOAT, node.Value)
	case r.files.takesText != nil && r.files.takesText(at):
		return ast.NewString(node.Value)
	case ambiguous:
		return r.fail(node, node.Value+" could be an octal number, a decimal one or text", "put it in quotes, or drop the leading zero")
	}
	return r.fail(node, node.Value+" is not a number that can be kept", "put it in quotes")
}
