package compiler

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// A block is one resources: {…} at the top level of a file.
type block struct {
	field *ast.Field
	body  *ast.StructLit
	// common is what the body holds besides independent members.
	common []ast.Decl
	// first marks the block that gives the base its resources field, even if that is empty.
	first bool
}

func (b *block) isInBase() bool { return len(b.common) > 0 || b.first }

// A declaration is one field of a block that gives a member some of its value.
type declaration struct {
	block *block
	field *ast.Field
}

// An outReference is resources.KEY.#out.ATTRIBUTE, whose value is known without evaluating KEY.
type outReference struct {
	key      string
	selector *ast.SelectorExpr
	// written is the spec's own resources.KEY.#out.
	written ast.Expr
}

// An independence says which members of the top-level resources nothing else in the spec reads.
// It goes by syntax, and where that leaves a doubt it finds none.
type independence struct {
	blocks       map[ast.Decl]*block // by field
	bodies       map[ast.Node]bool
	allKeys      []string // in the order of the files
	keys         []string // of the independent members
	declarations map[string][]declaration
	references   []outReference
	// needed holds the keys of the members that the rest of the spec cannot be evaluated without.
	needed map[string]bool
	// aliases holds the lets and aliases that something needed uses: CUE refuses one that nothing uses.
	aliases map[ast.Node]bool
	// opaque says that the spec may reach any member, as a comprehension over resources does.
	opaque bool
	// wholeOut is [usage.whole]: what #out holds then depends on the member's kind.
	wholeOut bool
}

func findIndependence(files []*ast.File, use usage) *independence {
	found := &independence{
		blocks: map[ast.Decl]*block{}, bodies: map[ast.Node]bool{}, declarations: map[string][]declaration{},
		needed: map[string]bool{}, aliases: map[ast.Node]bool{}, wholeOut: use.whole,
	}
	var rest []ast.Decl
	for _, file := range files {
		for _, decl := range file.Decls {
			if b := found.readTopLevel(decl); b != nil {
				rest = append(rest, found.readBlock(b)...)
			} else {
				rest = append(rest, decl)
			}
		}
	}
	for _, decl := range rest {
		found.scan(decl, "")
	}
	for _, key := range found.allKeys {
		for _, declared := range found.declarations[key] {
			found.scan(declared.field, key)
		}
	}
	if found.opaque {
		return &independence{}
	}
	found.keys = slices.DeleteFunc(slices.Clone(found.allKeys), func(key string) bool { return found.needed[key] })
	for _, b := range found.blocks {
		b.common = slices.DeleteFunc(slices.Clone(b.body.Elts), func(decl ast.Decl) bool {
			key := memberKey(decl)
			return key != "" && !found.needed[key]
		})
	}
	return found
}

// readTopLevel returns the block that a declaration is, or nil.
func (i *independence) readTopLevel(decl ast.Decl) *block {
	field, isField := decl.(*ast.Field)
	if !isField || labelOf(field.Label) != "resources" {
		i.opaque = i.opaque || mayBringFields(decl) || isField && labelOf(field.Label) == ""
		return nil
	}
	body, isWrittenOut := field.Value.(*ast.StructLit)
	if !isWrittenOut || hasAlias(field) {
		i.opaque = true
		return nil
	}
	b := &block{field: field, body: body, first: len(i.blocks) == 0}
	i.blocks[field], i.bodies[body] = b, true
	return b
}

// readBlock notes the members of a block, and returns what else it holds.
func (i *independence) readBlock(b *block) (rest []ast.Decl) {
	for _, decl := range b.body.Elts {
		key := memberKey(decl)
		if key == "" {
			rest, i.opaque = append(rest, decl), i.opaque || mayBringFields(decl)
			continue
		}
		if i.declarations[key] == nil {
			i.allKeys = append(i.allKeys, key)
		}
		field := decl.(*ast.Field)
		i.declarations[key] = append(i.declarations[key], declaration{b, field})
		if hasAlias(field) || field.Constraint != token.ILLEGAL || b.field.Constraint != token.ILLEGAL {
			i.needed[key] = true
		}
	}
	return rest
}

// memberKey returns "" for what is not a member with a written key, such as a helper or a pattern.
func memberKey(decl ast.Decl) string {
	field, isField := decl.(*ast.Field)
	if !isField {
		return ""
	}
	key := labelOf(field.Label)
	if strings.HasPrefix(key, "_") || strings.HasPrefix(key, "#") {
		return ""
	}
	return key
}

// mayBringFields reports whether a declaration can add fields whose names are not written in it.
func mayBringFields(decl ast.Decl) bool {
	switch d := decl.(type) {
	case *ast.Package, *ast.ImportDecl, *ast.Attribute, *ast.CommentGroup, *ast.LetClause, *ast.Ellipsis:
		return false
	case *ast.Field:
		label := ast.Node(d.Label)
		if alias, ok := label.(*ast.Alias); ok {
			label = alias.Expr
		}
		_, isPattern := label.(*ast.ListLit)
		return !isPattern && labelOf(d.Label) == ""
	}
	return true
}

func hasAlias(field *ast.Field) bool {
	_, inLabel := field.Label.(*ast.Alias)
	return inLabel || field.Alias != nil
}

// scan notes what a declaration refers to. The owner is the key of the member that it is part of, or "".
func (i *independence) scan(decl ast.Decl, owner string) {
	var label ast.Node
	ast.Walk(decl, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field:
			label = n.Label
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
			if node == label {
				return false
			}
			return !i.noteSelection(node, owner)
		}
		return true
	}, nil)
}

// noteSelection notes what a.b.c refers to, and reports whether the expression has that form.
func (i *independence) noteSelection(expr ast.Node, owner string) bool {
	root, path := selection(expr)
	if root == nil {
		return false
	}
	_, inFile := root.Scope.(*ast.File)
	inBlock := i.bodies[root.Scope]
	_, isLet := root.Node.(*ast.LetClause)
	_, isAlias := root.Node.(*ast.Field)
	isTopLevel := inFile || root.Node == nil
	switch {
	case (isLet || isAlias) && (inFile || inBlock):
		if owner != "" && !i.aliases[root.Node] {
			i.needed[owner] = true
		}
		i.aliases[root.Node] = true
	case inBlock:
		i.noteMember(expr, path)
	case isTopLevel && root.Name == "resources" && len(path) > 1:
		i.noteMember(expr, path[1:])
	case isTopLevel && slices.Contains([]string{"resources", "self", "__self"}, root.Name):
		i.opaque = true
	}
	return true
}

// noteMember notes an expression that selects a path in resources.
func (i *independence) noteMember(expr ast.Node, path []string) {
	key := path[0]
	selector, selectsOut := selectorOfOut(expr)
	if selectsOut && len(path) == 3 && !i.wholeOut && i.surelyExists(key) {
		i.references = append(i.references, outReference{key: key, selector: selector, written: selector.X})
	} else {
		i.needed[key] = true
	}
}

func (i *independence) surelyExists(key string) bool {
	if len(i.declarations[key]) == 0 {
		return false
	}
	first := i.declarations[key][0]
	return first.field.Constraint == token.ILLEGAL && first.block.field.Constraint == token.ILLEGAL
}

// selectorOfOut returns an expression that ends in .#out.ATTRIBUTE.
func selectorOfOut(expr ast.Node) (*ast.SelectorExpr, bool) {
	outer, ok := expr.(*ast.SelectorExpr)
	if !ok {
		return nil, false
	}
	inner, ok := outer.X.(*ast.SelectorExpr)
	if !ok {
		return nil, false
	}
	out, ok := inner.Sel.(*ast.Ident)
	return outer, ok && out.Name == outLabel && isAttribute(labelOf(outer.Sel))
}
