package jinja

import (
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/nodes"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// An outline is what a skipped block would write, with "x" for each expression.
type outline string

// skip passes over bodies that may or may not run. All that they would set, change or write is not known.
func (s *scope) skip(bodies [][]nodes.Node, gap draft.Gap) {
	var text strings.Builder
	walk(bodies, true, func(node nodes.Node, isWritten bool) {
		var values []nodes.Expression
		switch node := node.(type) {
		case *nodes.Data:
			if data, _ := verbatim(node); isWritten {
				text.WriteString(data)
			}
		case *nodes.Output:
			values = []nodes.Expression{node.Expression}
			if isWritten {
				text.WriteString("x")
			}
		case *statement:
			values = node.values
			s.forget(node, gap)
			if isForEffect := node.word == "do" || slices.Equal(node.names, []string{"_"}); isForEffect && len(values) > 0 {
				s.spoilArgument(values[0], gap)
			}
			if node.word == "include" {
				text.WriteString("x")
			}
		}
		for _, value := range values {
			if receiver := changedBy(value); receiver != nil {
				spoil(s.eval(receiver), gap)
			}
		}
	})
	if strings.TrimSpace(text.String()) != "" {
		s.write(draft.Handle{Value: gap, Of: outline(text.String())})
	}
}

func (s *scope) forget(st *statement, gap draft.Gap) {
	if st.target != nil {
		s.change(s.eval(st.target.Node), "update", Call{Named: &draft.Struct{Entries: []*draft.Entry{Field(st.target.Attribute, gap)}}})
	}
	if st.word == "for" {
		return
	}
	for _, name := range st.names {
		s.names[name] = gap
	}
}

func walk(bodies [][]nodes.Node, isWritten bool, visit func(node nodes.Node, isWritten bool)) {
	for _, node := range slices.Concat(bodies...) {
		block, isBlock := node.(*nodes.ControlStructureBlock)
		if !isBlock {
			visit(node, isWritten)
			continue
		}
		st := block.ControlStructure.(*statement)
		visit(st, isWritten)
		walk(st.bodies, isWritten && slices.Contains([]string{"if", "for", "raw"}, st.word), visit)
	}
}

// changedBy returns the list or mapping that an expression changes in place, or nil.
func changedBy(value nodes.Expression) nodes.Node {
	call, isCall := value.(*nodes.Call)
	if !isCall {
		return nil
	}
	if method, isMethod := call.Func.(*nodes.GetAttribute); isMethod && slices.Contains(changingMethods, method.Attribute) {
		return method.Node
	}
	return nil
}

// spoilArgument is for a call such as that of defaults.merge, which changes its first argument.
func (s *scope) spoilArgument(value nodes.Expression, gap draft.Gap) {
	call, isCall := value.(*nodes.Call)
	if !isCall || len(call.Args) == 0 {
		return
	}
	if receiver := changedBy(value); receiver != nil {
		if _, isModule := as[object](s.eval(receiver)); !isModule { // a method changes its receiver alone
			return
		}
	}
	spoil(s.eval(call.Args[0]), gap)
}

func setsSomething(bodies [][]nodes.Node) (sets bool) {
	walk(bodies, true, func(node nodes.Node, _ bool) {
		switch node := node.(type) {
		case *statement:
			sets = sets || node.word != "if" && node.word != "raw"
		case *nodes.Output:
			sets = sets || changedBy(node.Expression) != nil
		}
	})
	return sets
}

// spoil makes a list or a mapping unknown under all of its names.
func spoil(container draft.Expr, gap draft.Gap) {
	entries := []*draft.Entry{{Value: gap, Embeds: true}}
	switch container := container.(type) {
	case *draft.List:
		container.Entries = entries
	case *draft.Struct:
		container.Entries = entries
	}
}

// unlessSpoilt returns the gap of a value that [spoil] has changed, and any other as it is.
func unlessSpoilt(value draft.Expr) draft.Expr {
	if entries := entriesOf(value); len(entries) > 0 && entries[0].Embeds {
		return entries[0].Value
	}
	return value
}

// Replace gives a mapping the keys of another in the place of its own, or spoils it for a value that is not known.
func (e *Engine) Replace(at input.Place, mapping, value draft.Expr) draft.Expr {
	fields, isMapping := mapping.(*draft.Struct)
	others, isWritten := value.(*draft.Struct)
	if !isMapping || !isWritten {
		gap := e.Unfit(at, "a mapping", value)
		spoil(mapping, gap)
		return gap
	}
	if _, isBounded := e.Bounded(at, others, fields).(*draft.Struct); isBounded {
		fields.Entries = others.Entries
	}
	return fields
}
