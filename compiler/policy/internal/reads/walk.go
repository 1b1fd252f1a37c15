package reads

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// Of returns what one rule reads, and reports each read that can never succeed.
func (x *Index) Of(rule string, report func(token.Pos, schema.Path, *shape.Mismatch)) *Tree {
	w := walker{Index: x, report: report, visited: map[ast.Node]*flow{}}
	w.plan = &flow{tree: &Tree{}, shapes: shape.All().Plan, at: schema.Path{PlanField}}
	w.useAll(x.rules[rule])
	w.useAll(x.shared)
	return w.plan.tree
}

// A flow is an expression's value, where that is a place in the plan.
type flow struct {
	tree   *Tree
	shapes shape.Set
	at     schema.Path
	// wrapped counts the lists and structs of the policy's own that are around the place.
	wrapped int
}

func (f *flow) wrap(levels int) *flow {
	if f == nil {
		return nil
	}
	return &flow{f.tree, f.shapes, f.at, f.wrapped + levels}
}

func (f *flow) member() *flow {
	if f == nil || f.wrapped > 0 {
		return f.wrap(-1)
	}
	return &flow{tree: f.tree.members(), shapes: f.shapes.Elements(cue.StructKind | cue.ListKind), at: append(slices.Clip(f.at), "_")}
}

// use marks a value that goes where it cannot be followed.
func (f *flow) use() {
	if f != nil {
		f.tree.whole = true
	}
}

type walker struct {
	*Index
	plan    *flow
	visited map[ast.Node]*flow
	report  func(token.Pos, schema.Path, *shape.Mismatch)
}

func (w *walker) useAll(nodes []ast.Node) {
	for _, n := range nodes {
		w.follow(n).use()
	}
}

// follow returns the flow of an expression, or what a declaration adds to its
// struct. The caller passes the result on or marks it as used.
func (w *walker) follow(n ast.Node) *flow {
	result, visited := w.visited[n]
	if !visited {
		w.visited[n] = nil // ends a cycle
		result = w.visit(n)
		w.visited[n] = result
	}
	return result
}

func (w *walker) visit(node ast.Node) *flow {
	switch n := node.(type) {
	case *ast.Ident:
		return w.ident(n)
	case *ast.ParenExpr:
		return w.follow(n.X)
	case *ast.EmbedDecl:
		return w.follow(n.Expr)
	case *ast.SelectorExpr:
		if value := w.followed(hiddenName(n.Sel)); value != nil {
			w.follow(n.X).use()
			return w.follow(value)
		}
		name, _, _ := ast.LabelName(n.Sel)
		return w.selectField(w.follow(n.X), name, n.Sel.Pos())
	case *ast.IndexExpr:
		if name, ok := constant(n.Index).(string); ok {
			return w.selectField(w.follow(n.X), name, n.Index.Pos())
		}
		w.follow(n.Index).use()
		return w.follow(n.X).member()
	case *ast.BinaryExpr:
		return w.binary(n)
	case *ast.CallExpr:
		name, named := n.Fun.(*ast.Ident)
		isBuiltinLen := named && name.Name == "len" && name.Node == nil
		if isBuiltinLen && len(n.Args) == 1 {
			w.follow(n.Args[0]).member()
			return nil
		}
	case *ast.Field:
		return w.field(n)
	case *ast.LetClause:
		w.follow(n.Expr)
		return nil
	case *ast.ForClause:
		w.follow(n.Source).member()
		return nil
	case *ast.Comprehension:
		for _, clause := range n.Clauses {
			w.follow(clause)
		}
		if n.Fallback == nil {
			return w.follow(n.Value)
		}
	case *ast.StructLit:
		return only(w, n.Elts)
	case *ast.ListLit:
		return only(w, n.Elts).wrap(1)
	}
	ast.Walk(node, func(child ast.Node) bool {
		if child != node {
			w.follow(child).use()
		}
		return child == node
	}, nil)
	return nil
}

// only returns the flow of the one thing that makes up a struct or list; several are marked as used.
func only[N ast.Node](w *walker, members []N) *flow {
	var flows []*flow
	for _, member := range members {
		if _, isLet := ast.Node(member).(*ast.LetClause); isLet {
			w.follow(member)
		} else {
			flows = append(flows, w.follow(member))
		}
	}
	if len(flows) == 1 {
		return flows[0]
	}
	for _, f := range flows {
		f.use()
	}
	return nil
}

func (w *walker) field(n *ast.Field) *flow {
	value := w.follow(n.Value)
	switch label := n.Label.(type) {
	case *ast.ParenExpr, *ast.Interpolation:
		w.follow(label).use()
		if n.Alias == nil {
			return value.wrap(1)
		}
	case *ast.Ident:
		if w.followed(label.Name) != nil && n.Alias == nil {
			return nil
		}
	case *ast.Alias:
		if _, plain := label.Expr.(*ast.Ident); !plain {
			w.follow(label.Expr).use()
		}
	default:
		w.follow(label).use()
	}
	value.use()
	return nil
}

func (w *walker) ident(n *ast.Ident) *flow {
	_, topLevel := n.Scope.(*ast.File)
	topLevel = topLevel || n.Scope == nil
	switch target := n.Node.(type) {
	case *ast.LetClause:
		return w.follow(target.Expr)
	case *ast.Field: // an alias of it
		_, name := named(target)
		w.follow(target).use()
		w.useAll(w.top[name])
		w.useAll(w.rules[name])
		return nil
	}
	switch clause := n.Scope.(type) {
	case *ast.LetClause:
		return w.follow(clause.Expr)
	case *ast.ForClause:
		if n.Name == clause.Value.Name {
			return w.follow(clause.Source).member()
		}
		return nil
	}
	switch {
	case w.followed(n.Name) != nil:
		return w.follow(w.followed(n.Name))
	case topLevel && n.Name == PlanField:
		return w.plan
	case topLevel && n.Name == RulesField:
		for _, name := range schema.SortedKeys(w.rules) {
			w.useAll(w.rules[name])
		}
	case topLevel:
		w.useAll(w.top[n.Name])
	default:
		w.useAll(w.rules[n.Name])
	}
	return nil
}

func (w *walker) selectField(from *flow, name string, pos token.Pos) *flow {
	if from == nil || from.wrapped > 0 {
		return from.member()
	}
	inner := &flow{tree: from.tree.field(name), at: append(slices.Clip(from.at), name)}
	if len(from.shapes) > 0 && !strings.HasPrefix(name, "$") {
		var mismatch *shape.Mismatch
		inner.shapes, mismatch = from.shapes.Field(name)
		if mismatch != nil {
			w.report(pos, inner.at, mismatch)
		}
	}
	return inner
}

func (w *walker) binary(n *ast.BinaryExpr) *flow {
	preferred, isUnary := n.X.(*ast.UnaryExpr)
	hasDefault := isUnary && n.Op == token.OR && preferred.Op == token.MUL
	if hasDefault && isEmpty(n.Y) {
		return w.follow(preferred.X) // *r.devices | {}
	}
	for _, sides := range [][2]ast.Expr{{n.X, n.Y}, {n.Y, n.X}} {
		f := w.follow(sides[0])
		compared := n.Op == token.EQL || n.Op == token.NEQ
		_, isBottom := sides[1].(*ast.BottomLit)
		testsExistence := compared && isBottom
		if f == nil || testsExistence {
			continue
		}
		f.use()
		shapeKnown := f.wrapped == 0 && len(f.shapes) > 0
		if other := constant(sides[1]); compared && other != nil && shapeKnown {
			mismatch := f.shapes.Clash(shape.TypeOf(other))
			if word, ok := other.(string); ok && mismatch == nil {
				mismatch = f.shapes.Word(word)
			}
			if mismatch != nil {
				w.report(sides[1].Pos(), f.at, mismatch)
			}
		}
	}
	return nil
}

func isEmpty(expr ast.Expr) bool {
	switch e := expr.(type) {
	case *ast.StructLit:
		return len(e.Elts) == 0
	case *ast.ListLit:
		return len(e.Elts) == 0
	}
	return false
}

// constant returns a literal string, or some value of the type of another literal; else nil.
func constant(expr ast.Expr) any {
	if lit, ok := expr.(*ast.BasicLit); ok {
		switch lit.Kind {
		case token.STRING:
			if text, err := literal.Unquote(lit.Value); err == nil {
				return text
			}
		case token.INT, token.FLOAT:
			return 0.0
		case token.TRUE, token.FALSE:
			return false
		}
	}
	return nil
}
