package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/schema"
)

// Position returns file:line, relative to the module or folder, or "" for a
// position that is not in the user's files.
func (f *Files) Position(pos token.Pos) string {
	name, ours := strings.CutPrefix(pos.Filename(), "/")
	if !ours || !pos.IsValid() {
		return ""
	}
	return f.shownName(name) + ":" + strconv.Itoa(pos.Line())
}

// shownName returns what messages call a file of the sandbox.
func (f *Files) shownName(path string) string {
	return cmp.Or(f.names[path], strings.TrimPrefix(path, dependencyFolder))
}

// Locate returns file:line of the field that gives a value, or "". Of several,
// one that spells the value out comes before a type or a pattern, and then the first.
func (f *Files) Locate(value cue.Value) string {
	if !value.Exists() {
		return ""
	}
	var best token.Pos
	bestRank := 0
	// Value.Pos gives the last conjunct, which is often a pattern or a template's.
	for conjunct := range value.Core().V.LeafConjuncts() {
		node := conjunct.Source()
		if node == nil || f.Position(node.Pos()) == "" {
			continue
		}
		rank := rankOf(node)
		winsTie := rank == bestRank && node.Pos().Compare(best) < 0
		if rank > bestRank || winsTie {
			best, bestRank = node.Pos(), rank
		}
	}
	if bestRank == 0 {
		best = value.Pos()
	}
	return f.Position(best)
}

func rankOf(node ast.Node) int {
	field, ok := node.(*ast.Field)
	if !ok {
		return 2
	}
	label := ast.Node(field.Label)
	if alias, ok := label.(*ast.Alias); ok {
		label = alias.Expr
	}
	if _, pattern := label.(*ast.ListLit); pattern || field.Constraint != token.ILLEGAL {
		return 1
	}
	switch value := field.Value.(type) {
	case *ast.BasicLit, *ast.Interpolation:
		return 5
	case *ast.Ident:
		if slices.Contains([]string{"_", "string", "int", "number", "float", "bool"}, value.Name) {
			return 3
		}
	case *ast.BinaryExpr:
		if value.Op == token.OR {
			return 3
		}
	}
	return 4
}

// LocateIn is [Files.Locate] for the value at a path, or as far along it as there is one.
func (f *Files) LocateIn(value cue.Value, path schema.Path) string {
	source := ""
	for _, key := range path {
		value = child(value, key)
		if !value.Exists() {
			break
		}
		source = cmp.Or(f.Locate(value), source)
	}
	return source
}

func child(value cue.Value, key string) cue.Value {
	elements, err := value.List()
	if err != nil {
		return value.LookupPath(cue.MakePath(cue.Str(key)))
	}
	for i := 0; elements.Next(); i++ {
		name, _ := elements.Value().LookupPath(cue.MakePath(cue.Str("name"))).String() // only some have one
		if name == key || strconv.Itoa(i) == key {
			return elements.Value()
		}
	}
	return cue.Value{}
}
