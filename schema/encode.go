package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"runtime"
	"slices"
)

const indent = "  "

// Encode returns a document as indented JSON whose bytes depend only on its meaning.
func Encode(document any) ([]byte, error) {
	var out bytes.Buffer
	err := EncodeTo(&out, document)
	return out.Bytes(), err
}

// EncodeTo writes what [Encode] returns, without holding all of it in memory.
func EncodeTo(out io.Writer, document any) (err error) {
	if plan, ok := document.(*Plan); ok && plan != nil {
		err = writePlan(out, plan, layout{indented: true})
	} else {
		err = json.MarshalWrite(out, document, layout{indented: true}.options(""))
	}
	if err == nil {
		_, err = io.WriteString(out, "\n")
	}
	return err
}

// A layout is one of the two ways to write a plan: for people, or for its digest.
type layout struct{ indented, withoutSources bool }

func (l layout) options(prefix string) json.Options {
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if l.indented {
		options = json.JoinOptions(options, jsontext.WithIndent(indent), jsontext.WithIndentPrefix(prefix))
	}
	return options
}

// pieceSize is how many resources or actions one goroutine encodes at a time.
const pieceSize = 128

// A gap is a plan's resources, actions or undo, which were left out of its outline.
type gap struct {
	// offset is that of the closing bracket.
	offset int64
	pieces []func() any
}

// writePlan gives the bytes that [json.MarshalWrite] would, using every core.
func writePlan(out io.Writer, plan *Plan, l layout) error {
	var gaps []gap
	leaveGap := func(encoder *jsontext.Encoder, empty string, pieces []func() any) error {
		err := encoder.WriteValue(jsontext.Value(empty))
		gaps = append(gaps, gap{encoder.OutputOffset() - 1, pieces})
		return err
	}
	outline, err := json.Marshal(plan, l.options(""), json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(encoder *jsontext.Encoder, resources map[string]*Resource) error {
			return leaveGap(encoder, "{}", l.resourcePieces(resources))
		}),
		json.MarshalToFunc(func(encoder *jsontext.Encoder, actions []*Action) error {
			return leaveGap(encoder, "[]", l.actionPieces(actions))
		}))))
	if err != nil {
		return err
	}
	var written int64
	for _, g := range gaps {
		if _, err := out.Write(outline[written:g.offset]); err != nil {
			return err
		}
		if err := l.fill(out, g.pieces); err != nil {
			return err
		}
		written = g.offset
	}
	_, err = out.Write(outline[written:])
	return err
}

func (l layout) resourcePieces(resources map[string]*Resource) (pieces []func() any) {
	for addresses := range slices.Chunk(SortedKeys(resources), pieceSize) {
		pieces = append(pieces, func() any {
			piece := make(map[string]*Resource, len(addresses))
			for _, address := range addresses {
				resource := resources[address]
				if l.withoutSources && resource != nil {
					resource = new(*resource)
					resource.Source = ""
				}
				piece[address] = resource
			}
			return piece
		})
	}
	return pieces
}

func (l layout) actionPieces(actions []*Action) (pieces []func() any) {
	for chunk := range slices.Chunk(actions, pieceSize) {
		pieces = append(pieces, func() any {
			piece := slices.Clone(chunk)
			for i, action := range piece {
				if l.withoutSources && action != nil {
					piece[i] = new(*action)
					piece[i].Source = ""
				}
			}
			return piece
		})
	}
	return pieces
}

// fill writes the members of the pieces, in order, as those of one object or list.
func (l layout) fill(out io.Writer, pieces []func() any) error {
	type encoded struct {
		text bytes.Buffer
		done chan error
	}
	ahead := make([]encoded, min(2*runtime.GOMAXPROCS(0), len(pieces)))
	start := func(i int) {
		e := &ahead[i%len(ahead)]
		e.text.Reset()
		e.done = make(chan error, 1)
		go func() { e.done <- json.MarshalWrite(&e.text, pieces[i](), l.options(indent)) }()
	}
	for i := range ahead {
		start(i)
	}
	for i := range pieces {
		e := &ahead[i%len(ahead)]
		if err := <-e.done; err != nil {
			return err
		}
		text := e.text.Bytes()
		members := text[1 : len(text)-1]
		if i < len(pieces)-1 {
			members = append(bytes.TrimRight(members, "\n "), ',')
		}
		if _, err := out.Write(members); err != nil {
			return err
		}
		if next := i + len(ahead); next < len(pieces) {
			start(next)
		}
	}
	return nil
}
