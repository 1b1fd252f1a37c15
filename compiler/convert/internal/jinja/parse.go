package jinja

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// A source is a template's text. In one that isInline, a backslash escapes nothing, since YAML has done that.
type source struct {
	text     string
	isInline bool
}

// A template has its nodes, or else a mistake and its line.
type template struct {
	nodes []nodes.Node
	err   error
	line  int
}

func (t *template) gap(at input.Place) draft.Gap {
	return draft.Gapf(at, "the Jinja cannot be read: %s", t.err)
}

func (t *template) onlyExpression() nodes.Expression {
	if len(t.nodes) != 1 {
		return nil
	}
	if output, isOutput := t.nodes[0].(*nodes.Output); isOutput {
		return output.Expression
	}
	return nil
}

func (e *Engine) parse(from source) *template {
	if e.parsed == nil {
		e.parsed = map[source]*template{}
	}
	if e.parsed[from] == nil {
		e.parsed[from] = parse(from, e.TrimBlocks)
	}
	return e.parsed[from]
}

func parse(from source, trimBlocks bool) (t *template) {
	t = &template{line: 1}
	defer func() {
		if recover() != nil { // gonja runs past the end of some unfinished expressions
			t.err = errors.New("an expression is not complete")
		}
	}()
	settings := config.New()
	settings.KeepTrailingNewline = true
	r := &repairer{source: from, trimBlocks: trimBlocks}
	// To gonja a line end is no space, so each gets one behind it, which the repairer takes back.
	if t.err = r.repair(tokens.LexAll(strings.ReplaceAll(from.text, "\n", "\n "), settings)); t.err != nil {
		t.line = r.last().Line
		return t
	}
	statements := &statementParser{}
	stream := tokens.NewStream(r.tokens)
	parsed, err := parser.NewParser("", stream, settings, nil, statements).Parse()
	if err == nil {
		t.nodes = parsed.Nodes
		return t
	}
	t.err, t.line = err, max(statements.line, 1)
	for errors.Unwrap(t.err) != nil {
		t.err = errors.Unwrap(t.err)
	}
	if mistake, ok := errors.AsType[*parser.SyntaxError](err); ok {
		message := strings.ReplaceAll(strings.TrimSuffix(mistake.Message, "."), "ControlStructure", "the statement")
		t.err = errors.New(strings.ToLower(message[:1]) + message[1:])
		if mistake.Line > 0 {
			t.line = mistake.Line
		}
	}
	return t
}

// A repairer rewrites the tokens of valid Jinja that gonja would refuse or misread.
//
// "in" becomes a comparison, and "not" a part of the name of a test. "if" and "else" become links of a chain of "or", and so that such a chain ends at a parenthesis,
// that becomes a call of the name [group] or [tuple].
type repairer struct {
	source
	trimBlocks bool
	tokens     []*tokens.Token
	// open holds, for each bracket, the name that was put before it, or nil.
	open  []*tokens.Token
	inTag int
}

const (
	group = "(group)"
	tuple = "(tuple)"

	maxNesting = 100
	maxInTag   = 100_000
)

var (
	operatorWords = map[string]tokens.Type{"in": tokens.Equals, "if": tokens.Or, "else": tokens.Or, "or": tokens.Or, "and": tokens.And, "not": tokens.Not, "is": tokens.Is}
	escape        = regexp.MustCompile(`(?s)\\.?`)
)

func (r *repairer) last() *tokens.Token { return r.back(1) }

func (r *repairer) back(n int) *tokens.Token {
	if len(r.tokens) < n {
		return &tokens.Token{Type: tokens.Initial, Line: 1}
	}
	return r.tokens[len(r.tokens)-n]
}

func (r *repairer) dropLast() { r.tokens = r.tokens[:len(r.tokens)-1] }

func (r *repairer) repair(stream *tokens.Stream) error {
	for !stream.End() {
		token := stream.Next()
		token.Val = strings.ReplaceAll(token.Val, "\n ", "\n")
		r.adjust(token)
		r.tokens = append(r.tokens, token)
		if r.inTag++; len(r.open) > maxNesting || r.inTag > maxInTag {
			return errors.New("an expression is too long or too deep")
		}
	}
	if stream.IsError() {
		return fmt.Errorf("a bracket, a quote or a comment does not match, near %q", r.last().Val[:min(len(r.last().Val), 20)])
	}
	return nil
}

func (r *repairer) adjust(token *tokens.Token) {
	switch token.Type {
	case tokens.BlockBegin, tokens.VariableBegin, tokens.CommentBegin:
		r.inTag = 0
	case tokens.Data:
		if followsStatement := r.last().Type == tokens.BlockEnd || r.last().Type == tokens.CommentEnd; followsStatement && r.trimBlocks {
			token.Val = strings.TrimPrefix(token.Val, "\n")
		}
	case tokens.String:
		token.Val = escape.ReplaceAllStringFunc(token.Val, func(pair string) string {
			if isEscape := !r.isInline && len(pair) == 2 && strings.Contains(`\nrtux`, pair[1:]); isEscape {
				return pair
			}
			return strings.ReplaceAll(pair, `\`, `\\`)
		})
	case tokens.Name, tokens.In:
		r.adjustWord(token)
	case tokens.LeftParenthesis, tokens.LeftBracket, tokens.LeftBrace:
		r.openBracket(token)
	case tokens.Comma:
		if len(r.open) > 0 && r.open[len(r.open)-1] != nil {
			r.open[len(r.open)-1].Val = tuple
		}
	case tokens.RightParenthesis, tokens.RightBracket, tokens.RightBrace:
		r.open = r.open[:len(r.open)-1] // the lexer has matched them
		if r.last().Type == tokens.Comma {
			r.dropLast()
		}
	}
}

func (r *repairer) adjustWord(token *tokens.Token) {
	if isOfCollection := r.back(1).Type == tokens.Dot && r.back(3).Type == tokens.Pipe; isOfCollection { // as in ansible.builtin.default
		r.dropLast()
		r.dropLast()
	}
	if isNegatedTest := r.last().Type == tokens.Not && r.back(2).Type == tokens.Is; isNegatedTest {
		r.dropLast()
		token.Val = "not " + token.Val
	}
	kind, isOperator := operatorWords[token.Val]
	if isName := !isOperator || r.last().Type == tokens.Dot || r.last().Type == tokens.BlockBegin; isName {
		token.Type = tokens.Name
		return
	}
	token.Type = kind
	if isNotIn := token.Val == "in" && r.last().Type == tokens.Not; isNotIn {
		r.dropLast()
		token.Val = "not in"
	}
}

func (r *repairer) openBracket(token *tokens.Token) {
	before := r.last().Type
	isCall := before == tokens.Name && r.back(2).Type != tokens.BlockBegin || before == tokens.RightBracket || before == tokens.RightParenthesis
	var name *tokens.Token
	if token.Type == tokens.LeftParenthesis && !isCall {
		name = &tokens.Token{Type: tokens.Name, Val: group, Line: token.Line}
		r.tokens = append(r.tokens, name)
	}
	r.open = append(r.open, name)
}
