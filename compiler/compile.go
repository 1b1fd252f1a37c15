// Package compiler turns a spec into the desired [schema.Model]: it loads and
// evaluates the files, flattens nested stacks, validates each resource against
// its kind, makes references into edges and runs the static checks. It reads
// nothing but the spec's own module or folder, and the CUE modules that it declares.
package compiler

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"time"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/caps"
	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// The limits of a spec where [Options] gives none.
const (
	DefaultMaxDepth     = 5
	DefaultMaxResources = 100_000
)

// Options steer [Compile]. The zero value is ready to use.
type Options struct {
	// Dir is where relative paths start; by default the working folder.
	Dir string
	// Tags are key=value settings for @tag fields.
	Tags []string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Stacks finds the other stacks whose outputs the spec refers to. Without it those stay
	// placeholders, and the fields that hold them are not checked: such a model cannot be planned.
	Stacks schema.StackFinder
	// MaxDepth limits how deep stacks nest below the top level.
	MaxDepth int
	// MaxResources limits the resources of the whole tree.
	MaxResources int
	// MaxTime, and MaxMemory in bytes held by the whole process, cap the work;
	// zero is no cap. CUE's evaluator cannot be interrupted, so past a cap Compile
	// returns while it still runs: the program should then exit.
	MaxTime   time.Duration
	MaxMemory uint64

	// partSize lets tests evaluate small specs in parts, and large ones whole.
	partSize int
}

// Compile reads the spec in the given files and folders. For a spec with
// mistakes, err is [schema.Problems] and holds all that could be found.
func Compile(paths []string, options Options) (model *schema.Model, warnings schema.Problems, err error) {
	options.MaxDepth = cmp.Or(options.MaxDepth, DefaultMaxDepth)
	options.MaxResources = cmp.Or(options.MaxResources, DefaultMaxResources)
	limits := caps.Caps{Time: options.MaxTime, Memory: options.MaxMemory, Noun: "spec", Flags: "--max-"}
	result, err := caps.Run(limits, func() (outcome, error) { return compile(paths, options) })
	return result.model, result.warnings, err
}

type outcome struct {
	model    *schema.Model
	warnings schema.Problems
}

// A compilation is the work on one spec.
type compilation struct {
	*preparation
	options  Options
	spec     *evaluator
	root     cue.Value
	schemas  *schemaSet
	model    *schema.Model
	problems schema.Problems

	prefix  string
	stacks  map[string]*stack // by address; the top level is ""
	leaves  []*leaf           // those without a mistake of their own
	broken  map[string]bool   // addresses whose mistake is reported, so that what names them is not
	counted int
	values  valueChecker
	// unfilled holds the address and path of each field that still waits for an output of another stack.
	unfilled schema.Problems

	unquoted         map[string]map[string]string // see [schema.Origin]
	withoutResources map[string]string            // likewise

	labels            map[string][]string // of the connections, by platform
	brokenConnections map[string]bool
}

func newCompilation(prepared *preparation, spec *evaluator, options Options) *compilation {
	return &compilation{
		preparation: prepared, options: options, spec: spec, root: spec.roots[0], schemas: newSchemaSet(),
		problems: slices.Clone(prepared.traps),
		model: &schema.Model{
			Connections: map[string]schema.Connection{}, Resources: map[string]*schema.Resource{}, Outputs: schema.Outputs{},
			StackOutputs: map[string]schema.Outputs{},
		},
		stacks: map[string]*stack{}, broken: map[string]bool{}, brokenConnections: map[string]bool{},
		unquoted: map[string]map[string]string{}, withoutResources: map[string]string{},
	}
}

func compile(paths []string, options Options) (outcome, error) {
	files, err := source.Load(paths, source.Options{
		Noun: "spec", Belongs: isSpec, TakesText: takesText, Dir: options.Dir, Tags: options.Tags, Stdin: options.Stdin,
	})
	if err != nil {
		return outcome{}, err
	}
	prepared := prepareSyntax(files, options.MaxDepth)
	if result, done := compileInParts(prepared, options); done {
		return result, nil
	}
	return newCompilation(prepared, evaluateWhole(files), options).run()
}

// compileInParts gives up on a spec with a mistake, since what CUE says of one depends on all that it evaluates.
func compileInParts(prepared *preparation, options Options) (_ outcome, done bool) {
	spec := evaluateInParts(prepared.files, prepared.use, options.partSize)
	if spec == nil {
		return outcome{}, false
	}
	result, err := newCompilation(prepared, spec, options).run()
	if err != nil || spec.failed.Load() {
		spec.restoreSyntax()
		return outcome{}, false
	}
	return result, true
}

func (c *compilation) run() (outcome, error) {
	if c.readRoot() {
		c.suggestFields()
		c.link()
		c.checkModel()
	}
	c.excuseUnfilled()
	c.blameTags()
	problems := c.files.Annotate(c.problems)
	if problems.Err() != nil {
		return outcome{}, problems
	}
	c.answerOnDemand()
	return outcome{model: c.model, warnings: problems}, nil
}

// answerOnDemand lets go of the evaluated spec, which is most of the memory in
// use. A later stage seldom asks about it, as for a field's line to report a
// mistake, and the spec is then evaluated anew.
func (c *compilation) answerOnDemand() {
	model, files, prepared, spec, options := c.model, c.files, c.preparation, c.spec, c.options
	clear(spec.roots)
	model.Origin = &schema.Origin{Folder: folderInRepository(files.Root()), WithoutResources: c.withoutResources, Unquoted: c.unquoted, Omitted: func(recorded map[string]string) map[string]string {
		spec.lock.Lock()
		defer spec.lock.Unlock()
		return omitted(model, files, recorded)
	}}
	if prepared.escaping != nil {
		model.Origin.Unescaped = sync.OnceValues(func() (map[string]*schema.Resource, error) {
			spec.lock.Lock()
			defer spec.lock.Unlock()
			return unescaped(prepared, options)
		})
	}
}

// isSpec tells a part of a spec from a plan, a state export, a policy or another tool's file beside it.
func isSpec(fields []string) bool {
	return !slices.Contains(fields, "format") && !slices.Contains(fields, "apiVersion") &&
		slices.ContainsFunc(fields, func(name string) bool {
			// A misspelt file must be refused, not passed over: its resources would be deleted.
			return rootDefinition().Fields().Get(name) != nil || schema.NearMissWithin(2, name, []string{"resources"}) != ""
		})
}

// about returns the report for what lies at an address.
func (c *compilation) about(address string, value cue.Value) schema.Report {
	return schema.Report{Address: address, Problems: &c.problems, Locate: c.locator(value)}
}

func (c *compilation) locator(value cue.Value) func(schema.Path) string {
	return func(path schema.Path) string {
		if source := c.files.LocateIn(value, path); source != "" {
			return source
		}
		return c.files.Locate(value)
	}
}

// failedSince reports whether a mistake was added since there were that many problems.
func (c *compilation) failedSince(count int) bool {
	return slices.ContainsFunc(c.problems[count:], func(p schema.Problem) bool { return !p.Warning })
}
