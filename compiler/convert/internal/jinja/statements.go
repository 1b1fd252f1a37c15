package jinja

import (
	"errors"
	"strings"

	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// A statement is what stands between {% and %}, with its bodies. gonja's own keep their parts to themselves.
type statement struct {
	word  string
	token *tokens.Token
	// names are those that it sets, and sources what an import calls them.
	names, sources []string
	// values are its expressions. For "if" there is one for each body but that of "else".
	values []nodes.Expression
	bodies [][]nodes.Node
	// target is what "set" assigns to, if that is no plain name.
	target *nodes.GetAttribute
}

func (s *statement) Position() *tokens.Token { return s.token }
func (s *statement) String() string          { return s.word }

// A statementParser gives gonja the grammar of each statement.
type statementParser struct{ depth, line int }

// A reading is the work on one statement. After a mistake it does nothing more.
type reading struct {
	*statement
	document, args *parser.Parser
	err            error
}

func grammar(word string) func(*reading) {
	switch word {
	case "if":
		return (*reading).readIf
	case "for":
		return (*reading).readFor
	case "set":
		return (*reading).readSet
	case "macro":
		return (*reading).readMacro
	case "from":
		return (*reading).readFrom
	case "do":
		return (*reading).value
	case "raw":
		return func(r *reading) { r.body("endraw") }
	case "include":
		return func(r *reading) { r.value(); r.context() }
	case "import", "import_yaml", "import_json", "import_text":
		return func(r *reading) { r.value(); r.expect("as"); r.nameList(); r.context() }
	case "load_yaml", "load_json", "load_text":
		return func(r *reading) { r.expect("as"); r.nameList(); r.body("endload") }
	}
	return nil
}

// Get implements [parser.ControlStructureGetter].
func (p *statementParser) Get(word string) (parser.ControlStructureParser, bool) {
	read := grammar(word)
	return func(document, args *parser.Parser) (nodes.ControlStructure, error) {
		p.depth++
		defer func() { p.depth-- }()
		if p.depth > maxNesting {
			return nil, errors.New("the statements nest too deep")
		}
		r := &reading{statement: &statement{word: word, token: args.Current()}, document: document, args: args}
		line := document.Current().Line
		read(r)
		r.end()
		if r.err != nil && p.line == 0 {
			p.line = line
		}
		return r.statement, r.err
	}, read != nil
}

func (r *reading) fail(message string) {
	if r.err == nil {
		r.err = r.args.Error(message, r.args.Current())
	}
}

func (r *reading) end() {
	if !r.args.End() {
		r.fail("did not expect " + r.args.Current().Val)
	}
}

func (r *reading) accept(word string) bool {
	isNext := r.err == nil && !r.args.End() && r.args.Current().Type != tokens.String && r.args.Current().Val == word
	if isNext {
		r.args.Consume()
	}
	return isNext
}

func (r *reading) expect(word string) {
	if !r.accept(word) {
		r.fail("expected " + word)
	}
}

func (r *reading) name() string {
	if token := r.args.Match(tokens.Name); token != nil {
		return token.Val
	}
	r.fail("expected a name")
	return ""
}

func (r *reading) nameList() {
	isEnclosed := r.accept(tuple) && r.accept("(")
	for more := true; more; more = r.accept(",") {
		r.names = append(r.names, r.name())
	}
	if isEnclosed {
		r.expect(")")
	}
}

func (r *reading) value() {
	if r.err == nil {
		var value nodes.Expression
		value, r.err = r.args.ParseExpression()
		r.values = append(r.values, value)
	}
}

// context passes over "with context": here a file always sees the names of the one that reads it.
func (r *reading) context() {
	if r.accept("with") || r.accept("without") {
		r.expect("context")
	}
}

// body reads up to one of some words, and returns that.
func (r *reading) body(ends ...string) string {
	if r.end(); r.err != nil {
		return ""
	}
	wrapper, args, err := r.document.WrapUntil(ends...)
	if r.err = err; err != nil {
		return ""
	}
	r.bodies, r.args = append(r.bodies, wrapper.Nodes), args
	return wrapper.EndTag
}

func (r *reading) readIf() {
	next := "elif"
	for next == "elif" {
		r.value()
		next = r.body("elif", "else", "endif")
	}
	if next == "else" {
		r.body("endif")
	}
}

func (r *reading) readFor() {
	r.nameList()
	r.expect("in")
	r.value()
	if r.body("else", "endfor") == "else" {
		r.body("endfor")
	}
}

func (r *reading) readSet() {
	r.nameList()
	if r.accept(".") {
		r.target = &nodes.GetAttribute{Node: &nodes.Name{Name: r.token}, Attribute: r.name()}
		r.names = nil
	}
	if r.accept("=") {
		r.value()
	} else {
		r.body("endset")
	}
}

func (r *reading) readMacro() {
	r.names = []string{r.name()}
	r.expect("(")
	for r.err == nil && !r.accept(")") {
		r.sources = append(r.sources, r.name())
		if r.accept("=") {
			r.value()
		} else {
			r.values = append(r.values, nil)
		}
		r.accept(",")
	}
	r.body("endmacro")
}

func (r *reading) readFrom() {
	r.value()
	r.expect("import")
	for more := true; more; more = r.accept(",") {
		name := r.name()
		r.sources = append(r.sources, name)
		if r.accept("as") {
			name = r.name()
		}
		r.names = append(r.names, name)
	}
	r.context()
}

// verbatim returns the text between two tags, and its line.
func verbatim(data *nodes.Data) (text string, line int) {
	const space = " \t\r\n"
	text = data.Data.Val
	if data.Trim.Left {
		text = strings.TrimLeft(text, space)
	}
	line = data.Data.Line + strings.Count(data.Data.Val, "\n") - strings.Count(text, "\n")
	if data.Trim.Right {
		text = strings.TrimRight(text, space)
	}
	return text, line
}
