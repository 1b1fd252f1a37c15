package jinja

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

// A Document is the YAML that a template has written. Its places are those in the template.
type Document struct {
	Root *input.Node
	// Holes holds the keys at the top in whose values a block was skipped, or which stand for a skipped block themselves.
	Holes map[string]draft.Gap
	// SkippedKeys holds the keys at the top that a skipped block spells out.
	SkippedKeys map[string]draft.Gap

	text  strings.Builder
	lines []input.Place
	// isBlank says that the last line has nothing but indentation yet.
	isBlank bool
	// gaps are those that the text has markers for, and skipped those that it lacks, by line.
	gaps    []draft.Gap
	skipped map[int]draft.Gap
}

var marker = regexp.MustCompile(`__unknown_(\d+)__`)

// Parse reads what a template has written as YAML. Its error is [schema.Problems].
func Parse(file string, pieces []Piece) (*Document, error) {
	d := &Document{
		Holes: map[string]draft.Gap{}, SkippedKeys: map[string]draft.Gap{},
		lines: []input.Place{{File: file, Line: 1}}, isBlank: true, skipped: map[int]draft.Gap{},
	}
	for _, piece := range pieces {
		d.add(piece)
	}
	root, err := input.Parse(file, d.withoutLonelyMarkers())
	if problems, hasMistakes := errors.AsType[schema.Problems](err); hasMistakes {
		for i := range problems {
			_, line := schema.SplitSource(problems[i].Source)
			problems[i].Source, problems[i].Excerpt = d.place(line).String(), ""
		}
		return nil, problems
	}
	d.Root = root
	d.findHoles()
	d.relocate(root)
	return d, nil
}

func (d *Document) place(line int) input.Place { return d.lines[min(max(line, 1), len(d.lines))-1] }

func (d *Document) add(piece Piece) {
	switch value := piece.Value.(type) {
	case draft.Text:
		d.write(string(value), piece.At, piece.IsVerbatim)
	case draft.Concat:
		for _, part := range value {
			d.add(Piece{Value: part, At: piece.At})
		}
	default:
		handle, _ := value.(draft.Handle)
		shape, _ := handle.Of.(outline)
		d.addGap(*draft.GapIn(value, draft.Gapf(piece.At, "it is not known")), string(shape), piece.At)
	}
}

func (d *Document) write(text string, at input.Place, isVerbatim bool) {
	d.text.WriteString(text)
	for line := range strings.Lines(text) {
		if d.isBlank {
			d.lines[len(d.lines)-1], d.isBlank = at, strings.TrimSpace(line) == ""
		}
		if strings.HasSuffix(line, "\n") {
			if isVerbatim {
				at.Line++
			}
			d.lines, d.isBlank = append(d.lines, at), true
		}
	}
}

var topKey = regexp.MustCompile(`(?m)^(\w+):`)

// addGap keeps the text YAML. shape is the outline of a skipped block, or "" for a value.
func (d *Document) addGap(gap draft.Gap, shape string, at input.Place) {
	word := "__unknown_" + strconv.Itoa(len(d.gaps)) + "__"
	d.gaps = append(d.gaps, gap)
	for _, match := range topKey.FindAllStringSubmatch(shape, -1) {
		d.SkippedKeys[match[1]] = gap
	}
	written := d.text.String()
	content := strings.TrimLeft(shape, " \t\n")
	lead := written[strings.LastIndex(written, "\n")+1:] + shape[:len(shape)-len(content)]
	indent := lead[strings.LastIndex(lead, "\n")+1:]
	isInsideLine := strings.TrimSpace(indent) != "" && !strings.Contains(shape, "\n")
	switch {
	case shape == "" || isInsideLine:
		d.write(word, at, false)
	case indent == "":
		d.write("\n"+word+":\n", at, false)
	default:
		d.skipped[len(d.lines)] = gap
	}
}

// lonelyMarker matches a value that stands for whole lines, such as those of a macro.
var lonelyMarker = regexp.MustCompile(`(?m)^([ \t]*)(__unknown_\d+__)[ \t]*$`)

// withoutLonelyMarkers returns the text with each of those made a key if it is at the top, and otherwise counted as skipped.
func (d *Document) withoutLonelyMarkers() string {
	lines := strings.Split(d.text.String(), "\n")
	for i, line := range lines {
		match := lonelyMarker.FindStringSubmatch(line)
		gap := d.Unknown(line)
		switch {
		case match == nil || gap == nil:
		case match[1] == "":
			lines[i] = match[2] + ":"
		default:
			lines[i], d.skipped[i+1] = "", *gap
		}
	}
	return strings.Join(lines, "\n")
}

func (d *Document) findHoles() {
	pairs := d.Root.Pairs()
	for _, pair := range pairs {
		if gap := d.Unknown(pair.Key); gap != nil && marker.FindString(pair.Key) == pair.Key {
			d.Holes[pair.Key] = *gap
		}
	}
	for _, line := range slices.Sorted(maps.Keys(d.skipped)) {
		key := ""
		for _, pair := range pairs {
			if pair.At.Line <= line {
				key = pair.Key
			}
		}
		d.Holes[key] = d.skipped[line]
	}
}

func (d *Document) relocate(n *input.Node) {
	if n == nil {
		return
	}
	n.At = d.place(n.At.Line)
	pairs := n.Pairs()
	for i := range pairs {
		pairs[i].At = d.place(pairs[i].At.Line)
		d.relocate(pairs[i].Value)
	}
	for _, item := range n.Items() {
		d.relocate(item)
	}
}

// Unknown returns the gap that a text of the document holds, or nil.
func (d *Document) Unknown(text string) *draft.Gap {
	match := marker.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	if i, err := strconv.Atoi(match[1]); err == nil && i < len(d.gaps) {
		return &d.gaps[i]
	}
	return nil
}

// Elided stands in a message for what is not known.
const Elided = "..."

// Shown returns a text of the document for a message.
func Shown(text string) string { return marker.ReplaceAllString(text, Elided) }

// Value returns a part of the document. A mapping with a key that is not known is not known itself.
func (d *Document) Value(n *input.Node) draft.Expr {
	if gap := d.Unknown(n.Text()); gap != nil {
		return *gap
	}
	for _, pair := range n.Pairs() {
		if gap := d.Unknown(pair.Key); gap != nil {
			return *gap
		}
	}
	return draft.FromYAML(n, d.Value)
}

// Data returns the whole document as a value.
func (d *Document) Data() draft.Expr {
	if gap, isBeforeKeys := d.Holes[""]; isBeforeKeys {
		return gap
	}
	value := d.Value(d.Root)
	for _, entry := range entriesOf(value) {
		if gap, hasHole := d.Holes[entry.Key]; hasHole {
			entry.Value = gap
		}
	}
	return value
}
