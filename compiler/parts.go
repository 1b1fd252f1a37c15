package compiler

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/parallel"
)

const (
	// leastPartSize is where CUE's search of a struct, which goes field by field, begins to show.
	leastPartSize = 1000
	// leastParts is how many it takes to make up for evaluating the base as well.
	leastParts = 5
	// baseTimePerMember is the most that evaluating the base anew for a part may add to each of its members.
	baseTimePerMember = 5 * time.Microsecond
)

// An evaluator evaluates a spec whole, or in parts. The base is the spec without
// its independent members, and each part is the base with some of them.
type evaluator struct {
	files *source.Files
	// independent is nil for a spec that is evaluated whole: the base is then all of it.
	independent *independence
	parts       [][]string     // the keys in each part; the first is the base, with none
	partOf      map[string]int // by key
	failed      atomic.Bool    // CUE has found a mistake in a part

	lock  sync.Mutex
	roots map[int]cue.Value // by part
}

func evaluateWhole(files *source.Files) *evaluator {
	e := &evaluator{files: files, parts: [][]string{nil}, roots: map[int]cue.Value{}}
	e.roots[0] = e.build(0)
	return e
}

// evaluateInParts returns nil where that would not pay. Only tests give a size; 0 is one that suits the spec.
// The references to #out are written out in the files' syntax until [evaluator.restoreSyntax].
func evaluateInParts(files *source.Files, use usage, size int) *evaluator {
	independent := findIndependence(files.Own(), use)
	count := len(independent.keys)
	if count <= cmp.Or(size, leastParts*leastPartSize) {
		return nil
	}
	for _, reference := range independent.references {
		attribute := labelOf(reference.selector.Sel)
		out := ast.NewStruct(ast.NewString(attribute), ast.NewString(placeholderOf(reference.key, attribute)))
		out.Lbrace = reference.written.Pos()
		reference.selector.X = out
	}
	e := &evaluator{files: files, independent: independent, parts: [][]string{nil}, partOf: map[string]int{}, roots: map[int]cue.Value{}}
	started := time.Now()
	e.roots[0] = e.build(0)
	if size == 0 {
		size = max(leastPartSize, int(time.Since(started)/baseTimePerMember))
		if count < leastParts*size {
			e.restoreSyntax()
			return nil
		}
	}
	for keys := range slices.Chunk(independent.keys, size) {
		for _, key := range keys {
			e.partOf[key] = len(e.parts)
		}
		e.parts = append(e.parts, keys)
	}
	return e
}

func (e *evaluator) restoreSyntax() {
	for _, reference := range e.independent.references {
		reference.selector.X = reference.written
	}
}

func (e *evaluator) build(part int) cue.Value {
	if e.independent != nil {
		restore := e.narrowTo(part)
		defer restore()
	}
	return e.files.Build(cuecontext.New())
}

// narrowTo takes the members of all other parts out of the syntax. A copy
// would not do, since identifiers point to the nodes of their scopes.
func (e *evaluator) narrowTo(part int) (restore func()) {
	members := map[*block][]ast.Decl{}
	for _, key := range e.parts[part] {
		for _, declared := range e.independent.declarations[key] {
			members[declared.block] = append(members[declared.block], declared.field)
		}
	}
	written := map[*[]ast.Decl][]ast.Decl{}
	replace := func(list *[]ast.Decl, narrowed []ast.Decl) { written[list], *list = *list, narrowed }
	for _, file := range e.files.Own() {
		var kept []ast.Decl
		for _, decl := range file.Decls {
			switch b := e.independent.blocks[decl]; {
			case b == nil:
				kept = append(kept, decl)
			case b.isInBase() || members[b] != nil:
				kept = append(kept, decl)
				replace(&b.body.Elts, slices.Concat(b.common, members[b]))
			}
		}
		replace(&file.Decls, kept)
	}
	return func() {
		for list, decls := range written {
			*list = decls
		}
	}
}

// A member is a resource or a nested stack.
type member struct {
	key   string
	value cue.Value
}

// membersIn evaluates a part. Past the last one there are no members.
func (e *evaluator) membersIn(part int) (members []member) {
	if part >= len(e.parts) {
		return nil
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	root := e.build(part)
	if root.Err() != nil {
		e.failed.Store(true)
	}
	for key, value := range source.Members(lookup(root, "resources")) {
		if e.partOf[key] == part {
			members = append(members, member{key, value})
		}
	}
	return members
}

// independentMembers yields the members that the base lacks. While those of one part are read, another
// core evaluates the next and edits the syntax for that. So the reader may look at no syntax but the members' own.
func (e *evaluator) independentMembers() iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		start := func(part int) func() []member {
			return parallel.Start(func() []member { return e.membersIn(part) })
		}
		next := start(1)
		defer func() { next() }()
		for part := 1; part < len(e.parts) && !e.failed.Load(); part++ {
			members := next()
			next = start(part + 1)
			for _, m := range members {
				if !yield(m.key, m.value) {
					return
				}
			}
		}
	}
}

// valueAt returns the resource or stack at an address, and evaluates its part if need be.
func (e *evaluator) valueAt(address string) cue.Value {
	key, _, _ := strings.Cut(address, "/")
	part := e.partOf[key]
	if _, built := e.roots[part]; !built {
		e.roots[part] = e.build(part)
	}
	value := e.roots[part]
	for _, key := range pathOf(address, nil) {
		value, _ = value.Default()
		value = lookup(value, key)
	}
	return value
}

// lineFinder implements [schema.Resource.Locate], which later stages may call side by side.
func (e *evaluator) lineFinder(address string) func(schema.Path) string {
	return func(path schema.Path) string {
		e.lock.Lock()
		defer e.lock.Unlock()
		return e.files.LocateIn(e.valueAt(address), path)
	}
}
