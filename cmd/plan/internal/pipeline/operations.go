package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// operationsDir holds files that each ask for operations, by stack. One counts in the change that adds or edits it.
const operationsDir = "operations"

// An operation holds the flags of plan compile that a pull request may give.
type operation struct {
	Op        schema.Op         `yaml:"op,omitempty"`
	To        *int              `yaml:"to,omitempty"`
	Only      []string          `yaml:"only,omitempty"`
	Except    []string          `yaml:"except,omitempty"`
	Replace   []string          `yaml:"replace,omitempty"`
	Restart   []string          `yaml:"restart,omitempty"`
	Refresh   []string          `yaml:"refresh,omitempty"`
	Restore   map[string]string `yaml:"restore,omitempty"`
	KeepMarks bool              `yaml:"keepMarks,omitempty"`
	Undo      *bool             `yaml:"undo,omitempty"`

	file string // "" if none asks for it
}

func (o operation) op() schema.Op { return cmp.Or(o.Op, schema.OpApply) }

func (o operation) appliesAll() bool {
	return o.op() == schema.OpApply && len(o.Only) == 0 && len(o.Except) == 0
}

// spellOperations returns the file that asks for the steps again, as a block of code in Markdown.
func spellOperations(steps []step) (string, error) {
	asked := map[string]operation{}
	for _, s := range steps {
		s.operation.Op = s.operation.op()
		asked[s.stack] = s.operation
	}
	text, err := yaml.Marshal(asked)
	return "    " + strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n    "), err
}

func (o operation) flags() []string {
	flags := []string{"--op=" + string(o.op())}
	if o.To != nil {
		flags = append(flags, fmt.Sprint("--to=", *o.To))
	}
	addresses := map[string][]string{"only": o.Only, "except": o.Except, "replace": o.Replace, "restart": o.Restart, "refresh": o.Refresh}
	for _, address := range schema.SortedKeys(o.Restore) {
		addresses["restore"] = append(addresses["restore"], address+"="+o.Restore[address])
	}
	for _, name := range schema.SortedKeys(addresses) {
		for _, address := range addresses[name] {
			flags = append(flags, "--"+name+"="+address)
		}
	}
	if o.KeepMarks {
		flags = append(flags, "--keep-marks")
	}
	undo := o.op() == schema.OpApply
	if o.Undo != nil {
		undo = *o.Undo
	}
	if undo {
		flags = append(flags, "--rollback")
	}
	return flags
}

// readOperations returns those that the change asks for, by stack.
func (j *Job) readOperations() (map[string]operation, error) {
	paths, err := glob(j.changeDir(), operationsDir+"/*")
	if err != nil {
		return nil, err
	}
	all := map[string]operation{}
	var problems schema.Problems
	for _, path := range paths {
		file := operationsDir + "/" + filepath.Base(path)
		if info, err := os.Stat(path); isAside(path) || err == nil && info.IsDir() {
			continue
		}
		data, err := maxsize.Settings.ReadFile(path)
		if err == nil && j.isOldOperation(file, data) {
			continue
		}
		var asked map[string]operation
		if err == nil {
			asked, err = parseOperations(data)
		}
		if err != nil {
			problems = append(problems, fileProblems(file, err)...)
		}
		for _, stack := range schema.SortedKeys(asked) {
			o := asked[stack]
			o.file = file
			if !slices.Contains(schema.Ops(), o.op()) {
				problems = append(problems, schema.Problem{Source: file, Address: stack, Message: fmt.Sprintf("there is no op %q", o.Op), Hint: fmt.Sprint("use one of ", schema.Ops())})
			}
			if first, taken := all[stack]; taken {
				problems = append(problems, schema.Problem{Source: file, Address: stack, Message: first.file + " has an operation for this stack too", Hint: "give each a pull request of its own"})
			}
			all[stack] = o
		}
	}
	return all, problems.Err()
}

// isOldOperation reports whether the change leaves a file as it was, or only renames it.
func (j *Job) isOldOperation(file string, data []byte) bool {
	paths, _ := glob(j.baseDir(), operationsDir+"/*") // the pattern is valid
	return slices.ContainsFunc(paths, func(path string) bool {
		name := operationsDir + "/" + filepath.Base(path)
		before, unread := maxsize.Settings.ReadFile(path)
		return unread == nil && bytes.Equal(data, before) && (name == file || !exists(filepath.Join(j.changeDir(), name)))
	})
}

func parseOperations(data []byte) (asked map[string]operation, err error) {
	data, err = schema.CleanText(data)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err = decoder.Decode(&asked)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(asked) == 0:
		return nil, errors.New("it asks for nothing")
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, errors.New("it has more than one YAML document")
	}
	// A field that is left empty would pass for one that is left out, and a plan without only covers everything.
	var written map[string]map[string]any
	if err := yaml.Unmarshal(data, &written); err != nil {
		return nil, err
	}
	for _, stack := range schema.SortedKeys(written) {
		for _, field := range schema.SortedKeys(written[stack]) {
			if list, isList := written[stack][field].([]any); written[stack][field] == nil || isList && len(list) == 0 {
				return nil, fmt.Errorf("%s: %s is empty", stack, field)
			}
		}
	}
	return asked, nil
}

func fileProblems(file string, err error) (problems schema.Problems) {
	messages := []string{err.Error()}
	if mistakes, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = mistakes.Errors
	}
	const hint = "write STACK: {op: rollback}; the other fields are to, only, except, replace, restart, refresh, restore, keepMarks and undo"
	for _, message := range messages {
		problems = append(problems, schema.Problem{Source: file, Message: strings.ReplaceAll(message, "pipeline.", ""), Hint: hint})
	}
	return problems
}
