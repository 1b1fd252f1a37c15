package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"

	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

// imports holds the packages that [Code] may call, by their names.
var imports = map[string]string{
	"base64": "encoding/base64", "hex": "encoding/hex", "json": "encoding/json", "yaml": "encoding/yaml", "list": "list", "math": "math", "net": "net",
	"regexp": "regexp", "strconv": "strconv", "strings": "strings", "md5": "crypto/md5", "sha1": "crypto/sha1", "sha256": "crypto/sha256", "sha512": "crypto/sha512",
}

var (
	call = regexp.MustCompile(`\b([a-z0-9]+)\.[A-Z]`)
	// As the label of a field, one of these would hide what the code around it means by that word.
	reserved  = regexp.MustCompile(`^(stack|params|resources|len|or|and|div|mod|string|number|int|bool|(index|item|key|member)\d*)$`)
	emptyLine = regexp.MustCompile(`(?m)^\t$`)
	hasCode   = regexp.MustCompile(`(?m)^[^/\n]`)
	keywords  = []string{"true", "false", "null", "for", "in", "if", "let", "package", "import", "func", "try", "else", "fallback", "otherwise"}
)

func isIdentifier(key string) bool {
	return ast.IsValidIdent(key) && !strings.ContainsAny(key[:1], "_#$") && !slices.Contains(keywords, key)
}

// A printer decides where lines break, and leaves indentation to cue/format.
type printer struct {
	// isTrial puts each entry that can be left out on lines of its own, between marks.
	isTrial bool

	// isPackage writes an embedded text as the field that has it.
	isPackage bool

	// spec is nil unless the text is for people.
	spec *Spec

	imported []string // by the current file
	leftOut  schema.Problems
	names    []string // of the entries that lead here
	marked   []*Entry
}

// The marks are lines that no text can be, since each line of a text is indented.
const (
	markOpen  = "//<"
	markClose = "//>"
)

func (p *printer) file(doc, header string, entries []*Entry) string {
	p.imported = nil
	body := strings.Join(p.entries(entries, false), "\n")
	head := ""
	if doc != "" {
		head = comment(doc) + "\n"
	}
	if header != "" {
		head += header + "\n\n"
	}
	switch paths := slices.Compact(slices.Sorted(slices.Values(p.imported))); {
	case len(paths) == 1:
		head += "import " + paths[0] + "\n\n"
	case len(paths) > 1:
		head += "import (\n" + strings.Join(paths, "\n") + "\n)\n\n"
	}
	return head + body + "\n"
}

func comment(text string) (lines string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines += strings.TrimSpace("// "+schema.Printable(strings.Join(strings.Fields(line), " "))) + "\n"
	}
	return lines
}

func (p *printer) entries(entries []*Entry, inList bool) (printed []string) {
	last := lastBeforeNotes(entries)
	for i, entry := range entries {
		text := p.entry(entry, inList, i == last)
		if text != "" && entry.Apart && len(printed) > 0 {
			text = "\n" + text
		}
		if text != "" {
			printed = append(printed, text)
		}
	}
	return printed
}

// lastBeforeNotes returns the position of the last entry that is written if comments follow it, and otherwise -1.
func lastBeforeNotes(entries []*Entry) int {
	hasNotes := false
	for i, entry := range slices.Backward(entries) {
		isNote := entry.At != (input.Place{}) && entry.gap() != nil
		isWritten := !isNote && (entry.Kept || bare(entry.Value) != nil)
		if isWritten && hasNotes {
			return i
		} else if isWritten {
			break
		}
		hasNotes = hasNotes || isNote
	}
	return -1
}

// note reports a gap, and returns its comment.
func (p *printer) note(gap Gap) string {
	if p.spec != nil && p.spec.HoldsRemembered(gap.Why) {
		gap.Why = "it computes with a secret"
	}
	problem := schema.Problem{Source: gap.At.String(), Address: strings.Join(p.names, ": "), Message: gap.Why}
	p.leftOut = append(p.leftOut, problem)
	if len(p.names) > 0 {
		problem.Address = p.names[len(p.names)-1]
	}
	return comment("Left out: " + problem.Error())
}

func (p *printer) entry(e *Entry, inList, precedesNotes bool) (text string) {
	if e.Name != "" {
		p.names = append(p.names, e.Name)
		defer func() { p.names = p.names[:len(p.names)-1] }()
	}
	if e.At == (input.Place{}) {
		return p.written(e, inList, precedesNotes)
	}
	if gap := e.gap(); gap != nil {
		return comment(e.Doc) + strings.TrimSuffix(p.note(*gap), "\n")
	}
	for _, flaw := range flawsIn(e.parts()...) {
		flaw.At = cmp.Or(flaw.At, e.At)
		if line := p.note(flaw); !strings.Contains(text, line) {
			text += line
		}
	}
	text = strings.TrimSuffix(text+p.written(e, inList, precedesNotes), "\n")
	if p.isTrial && text != "" {
		p.marked = append(p.marked, e)
		return fmt.Sprintf("%s%d\n%s\n%s", markOpen, len(p.marked)-1, text, markClose)
	}
	return text
}

// written returns an entry with its comment and clauses, and an item of a list with its comma.
func (p *printer) written(e *Entry, inList, precedesNotes bool) string {
	value, clauses := e.Value, slices.Clone(e.Clauses)
	for !e.Kept {
		choice, isChoice := bare(value).(Choice)
		if isChoice && choice.Else == nil {
			value, clauses = choice.Then, append(clauses, Codef(BoolType, "if %s", choice.Condition))
		} else if isChoice && choice.Then == nil {
			value, clauses = choice.Else, append(clauses, Codef(BoolType, "if %s", Not(choice.Condition)))
		} else if bare(value) == nil {
			return ""
		} else {
			break
		}
	}
	text := p.field(e, value, inList)
	if len(clauses) > 0 {
		isBlock := inList && strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
		if !isBlock {
			text = enclose("{", []string{text}, "}")
		}
		text = strings.Join(p.all(clauses), " ") + " " + text
		if precedesNotes && !inList { // cue/format would move the last comments of a struct into a bare comprehension
			text = enclose("{", []string{text}, "}")
		}
	}
	if inList {
		text += ","
	}
	return comment(e.Doc) + text
}

func (p *printer) field(e *Entry, value Expr, inList bool) string {
	if inList || e.Embeds {
		return p.expr(value)
	}
	label := p.label(e)
	if fields, isStruct := value.(*Struct); isStruct && e.Attribute == "" {
		inner := p.entries(fields.Entries, false)
		if len(inner) == 1 && isOneField(inner[0]) && !p.isTrial {
			return label + ": " + inner[0]
		}
		return label + ": " + enclose("{", inner, "}")
	}
	return strings.TrimSpace(label + ": " + p.expr(value) + " " + e.Attribute)
}

var startsField = regexp.MustCompile(`^(\w+|"[^"]*"): `)

func isOneField(text string) bool {
	return startsField.MatchString(text) && !strings.Contains(text, "\n") && !strings.Contains(text, " @tag(")
}

func (p *printer) label(e *Entry) string {
	if e.MayLack && p.isTrial {
		return "[" + literal.String.Quote(e.Key) + "]"
	}
	switch label := e.Label.(type) {
	case nil:
	case Name:
		return string(label)
	case Text:
		return p.label(&Entry{Key: string(label)})
	case Concat:
		return p.expr(label)
	default:
		return "(" + p.expr(label) + ")"
	}
	if isIdentifier(e.Key) && !reserved.MatchString(e.Key) && imports[e.Key] == "" {
		return e.Key
	}
	return literal.Label.Quote(schema.Escape(e.Key))
}

// bare returns an expression without what only a converter needs.
func bare(e Expr) Expr {
	switch e := e.(type) {
	case Flawed:
		return bare(e.Value)
	case Handle:
		if _, isFile := e.Of.(embedding); !isFile {
			return bare(e.Value)
		}
	}
	return e
}

func (p *printer) all(parts []Expr) (printed []string) {
	for _, part := range parts {
		printed = append(printed, p.expr(part))
	}
	return printed
}

func (p *printer) expr(e Expr) string {
	switch e := bare(e).(type) {
	case Number:
		return string(e)
	case Name:
		return string(e)
	case Bool:
		return strconv.FormatBool(bool(e))
	case Text, Secret:
		return p.text(Concat{e})
	case Concat:
		return p.text(e)
	case *List:
		return enclose("[", p.entries(e.Entries, true), "]")
	case *Struct:
		fields := p.entries(e.Entries, false)
		if len(fields) > 0 && !hasCode.MatchString(strings.Join(fields, "\n")) { // cue/format would move the comments out, and break the expression
			fields = append(fields, "{}")
		}
		return enclose("{", fields, "}")
	case Choice:
		then := "if " + p.expr(e.Condition) + " " + enclose("{", []string{p.expr(e.Then)}, "}")
		return enclose("[", []string{then + ",", p.expr(e.Else) + ","}, "][0]")
	case Handle:
		if p.isPackage {
			return string(e.Of.(embedding).label)
		}
		return p.expr(e.Value)
	case Code:
		for _, match := range call.FindAllStringSubmatch(e.Format, -1) {
			if path := imports[match[1]]; path != "" {
				p.imported = append(p.imported, strconv.Quote(path))
			}
		}
		args := make([]any, len(e.Args))
		for i, arg := range e.Args {
			args[i] = p.expr(arg)
		}
		return fmt.Sprintf(e.Format, args...)
	}
	return "null"
}

// text writes a string, over several lines if it has them.
func (p *printer) text(parts Concat) string {
	hasLines := slices.ContainsFunc(parts, func(part Expr) bool {
		text, _ := part.(Text)
		return strings.Contains(strings.TrimSpace(string(text)), "\n") || len(parts) > 1 && strings.Contains(string(text), "\n")
	})
	if pieces := p.sum(parts); pieces != "" {
		return pieces
	}
	var body strings.Builder
	var add func(part Expr)
	add = func(part Expr) {
		switch part := part.(type) {
		case Text:
			body.WriteString(escaped(schema.Escape(string(part)), hasLines))
		case Concat:
			for _, inner := range part {
				add(inner)
			}
		case Secret:
			body.WriteString("${{ secret.")
			add(part.Name)
			body.WriteString(" }}")
		default:
			body.WriteString(`\(` + p.expr(part) + ")")
		}
	}
	add(parts)
	if hasLines {
		return `"""` + emptyLine.ReplaceAllString("\n\t"+body.String()+"\n", "") + "\t" + `"""`
	}
	return `"` + body.String() + `"`
}

// sum returns a text as a sum of its parts if one of those is too long to stand inside a string, and else "".
func (p *printer) sum(parts Concat) string {
	isLong := func(part Expr) bool {
		_, isSecret := part.(Secret)
		return !isText(part) && !isSecret && strings.Contains((&printer{}).expr(part), "\n")
	}
	if !slices.ContainsFunc(parts, isLong) {
		return ""
	}
	var terms []string
	for len(parts) > 0 {
		if short := slices.IndexFunc(parts, isLong); short == 0 {
			terms, parts = append(terms, p.expr(Grouped(parts[0]))), parts[1:]
		} else {
			if short < 0 {
				short = len(parts)
			}
			terms, parts = append(terms, p.text(parts[:short])), parts[short:]
		}
	}
	return strings.Join(terms, " + ")
}

// Same reports whether two expressions are written alike. A gap is like nothing else.
func Same(a, b Expr) bool {
	return GapIn(a, b) == nil && (&printer{}).expr(a) == (&printer{}).expr(b)
}

func escaped(text string, hasLines bool) string {
	lines := []string{text}
	if hasLines {
		lines = strings.Split(text, "\n")
	}
	for i, line := range lines {
		quoted := literal.String.Quote(line)
		lines[i] = quoted[1 : len(quoted)-1]
		if hasLines && !strings.Contains(line, `""`) {
			lines[i] = strings.ReplaceAll(lines[i], `\"`, `"`)
		}
	}
	return strings.Join(lines, "\n\t")
}

// enclose puts items on one line if they are short, and otherwise each on its own.
func enclose(open string, items []string, closing string) string {
	const width = 80
	separator := ", "
	if open == "[" {
		separator = " "
	}
	line := strings.TrimSuffix(strings.Join(items, separator), ",")
	hasComment := slices.ContainsFunc(items, func(item string) bool { return strings.HasPrefix(item, "//") || strings.Contains(item, " @tag(") })
	if len(line) <= width && !strings.Contains(line, "\n") && !hasComment {
		return open + line + closing
	}
	return open + "\n" + strings.Join(items, "\n") + "\n" + closing
}
