package compiler

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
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
	failed      bool           // CUE has found a mistake in a part

	lock  sync.Mutex
	roots map[int]cue.Value // by part
}

func evaluateWhole(files *source.Files) *evaluator {
	e := &evaluator{files: files, parts: [][]string{nil}, roots: map[int]cue.Value{}}
	e.roots[0] = e.build(0)
	return e
}

// evaluateInParts returns nil if the spec has too few independent members. A size of 0 is chosen to suit the spec.
// The references to #out are written out in the files' syntax until [evaluator.restoreSyntax].
func evaluateInParts(files *source.Files, use usage, size int) *evaluator {
	independent := findIndependence(files.Own(), use)
	if len(independent.keys) <= cmp.Or(size, leastPartSize) {
		return nil
	}
	for _, reference := range independent.references {
		attribute := labelOf(reference.selector.Sel)
		out := ast.NewStruct(ast.NewString(attribute), ast.NewString(fmt.Sprintf("${{ %s.%s }}", reference.key, attribute)))
		out.Lbrace = reference.written.Pos()
		reference.selector.X = out
	}
	e := &evaluator{files: files, independent: independent, parts: [][]string{nil}, partOf: map[string]int{}, roots: map[int]cue.Value{}}
	started := time.Now()
	e.roots[0] = e.build(0)
	size = cmp.Or(size, max(leastPartSize, int(time.Since(started)/baseTimePerMember)))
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

// build evaluates a part. It edits the syntax in place, since identifiers point to the nodes of their scopes.
func (e *evaluator) build(part int) cue.Value {
	if e.independent == nil {
		return e.files.Build(cuecontext.New())
	}
	members := map[*block][]ast.Decl{}
	for _, key := range e.parts[part] {
		for _, declared := range e.independent.declarations[key] {
			members[declared.block] = append(members[declared.block], declared.field)
		}
	}
	for _, file := range e.files.Own() {
		whole := file.Decls
		defer func() { file.Decls = whole }()
		file.Decls = nil
		for _, decl := range whole {
			b := e.independent.blocks[decl]
			if b != nil && b.isOnlyMembers() && members[b] == nil {
				continue
			}
			file.Decls = append(file.Decls, decl)
			if b != nil {
				whole := b.body.Elts
				defer func() { b.body.Elts = whole }()
				b.body.Elts = slices.Concat(b.common, members[b])
			}
		}
	}
	return e.files.Build(cuecontext.New())
}

// start evaluates a part, if there is one of that number, on another core.
func (e *evaluator) start(part int) (wait func() cue.Value) {
	return parallel.Start(func() cue.Value {
		if part >= len(e.parts) {
			return cue.Value{}
		}
		e.lock.Lock()
		defer e.lock.Unlock()
		return e.build(part)
	})
}

// independentMembers yields the members that the base lacks. While those of one part are read, the next is evaluated.
func (e *evaluator) independentMembers() iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		next := e.start(1)
		defer func() { next() }()
		for part := 1; part < len(e.parts) && !e.failed; part++ {
			root := next()
			next = e.start(part + 1)
			e.failed = e.failed || root.Err() != nil
			for key, member := range source.Members(lookup(root, "resources")) {
				if e.partOf[key] == part && !yield(key, member) {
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

// locator implements [schema.Resource.Locate], which later stages may call side by side.
func (e *evaluator) locator(address string) func(schema.Path) string {
	return func(path schema.Path) string {
		e.lock.Lock()
		defer e.lock.Unlock()
		return e.files.LocateIn(e.valueAt(address), path)
	}
}
