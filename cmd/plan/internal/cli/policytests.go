package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/compiler/policy"
	"github.com/plan/plan/planner"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// A policyTest is a spec that must pass a policy, or must fail it.
type policyTest struct {
	path     string
	mustFail bool
}

// testPolicy is plan review --test.
func (a *app) testPolicy(flags *policyFlags, dir string) error {
	tests, err := findPolicyTests(dir)
	if err != nil {
		return err
	}
	if len(flags.policies) == 0 {
		flags.policies = []string{dir}
	}
	rules, err := flags.load()
	if err != nil {
		return err
	}
	var report strings.Builder
	failed, untested := 0, rules.Rules()
	for _, test := range tests {
		violated, err := test.run(rules, flags.options())
		untested = slices.DeleteFunc(untested, func(name string) bool { return test.mustFail && slices.Contains(violated, name) })
		if err == nil {
			fmt.Fprintf(&report, "ok    %s\n", schema.Printable(filepath.ToSlash(test.path)))
			continue
		}
		failed++
		fmt.Fprintf(&report, "FAIL  %s\n", schema.Printable(filepath.ToSlash(test.path)))
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintf(&report, "        %s\n", schema.Printable(line))
		}
	}
	if len(untested) > 0 {
		fmt.Fprintf(&report, "\nNo spec in fail violates: %s\n", schema.Printable(strings.Join(untested, ", ")))
	}
	fmt.Fprintf(&report, "\n%d of %d as expected.\n", len(tests)-failed, len(tests))
	if _, err := fmt.Fprint(a.stdout, report.String()); err != nil || failed == 0 {
		return err
	}
	return &exit{status: exitNo}
}

func findPolicyTests(dir string) (tests []policyTest, err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fileError(dir, err)
	}
	for _, outcome := range []string{"pass", "fail"} {
		entries, err := os.ReadDir(filepath.Join(dir, outcome))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fileError(filepath.Join(dir, outcome), err)
		}
		for _, entry := range entries {
			hidden := strings.HasPrefix(entry.Name(), ".")
			mayBeSpec := entry.IsDir() || isSpecFile(entry.Name())
			if mayBeSpec && !hidden {
				tests = append(tests, policyTest{filepath.Join(dir, outcome, entry.Name()), outcome == "fail"})
			}
		}
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("%s has no specs to test with: put them in its folders pass and fail", dir)
	}
	return tests, nil
}

func isSpecFile(name string) bool {
	return slices.Contains([]string{".cue", ".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// run returns the rules that the spec violates or leaves undecided, and why the test fails if it does.
func (t policyTest) run(rules *policy.Policy, limits policy.Options) (violated []string, err error) {
	model, _, err := compiler.Compile([]string{t.path}, compiler.Options{MaxTime: limits.MaxTime, MaxMemory: limits.MaxMemory})
	if err != nil {
		return nil, err
	}
	plan, err := planner.Plan(planner.Input{Model: model})
	if err != nil {
		return nil, err
	}
	verdict, err := rules.Review(plan, time.Now())
	if err != nil {
		return nil, err
	}
	pinned, err := pinnedRules(t.path)
	if err != nil {
		return nil, err
	}
	var faults []error
	found := map[string]bool{}
	for _, f := range verdict.Findings {
		if f.Status == policy.Waived {
			continue
		}
		found[f.Rule] = true
		blocksWrongly := f.Blocks && !t.mustFail
		notPinned := pinned != nil && !slices.Contains(pinned, f.Rule)
		if blocksWrongly || notPinned {
			faults = append(faults, fmt.Errorf("unexpected %s: %s: %s [%s]", f.Status, f.Address, f.Message, f.Rule))
		}
	}
	for _, name := range pinned {
		if !slices.Contains(rules.Rules(), name) {
			faults = append(faults, fmt.Errorf("there is no rule %q: %s", name, schema.Suggest(name, rules.Rules())))
		} else if !found[name] {
			faults = append(faults, fmt.Errorf("it does not violate %s", name))
		}
	}
	if t.mustFail && pinned == nil && !verdict.Denied {
		faults = append(faults, errors.New("no rule denies it"))
	}
	return slices.Collect(maps.Keys(found)), errors.Join(faults...)
}

// pinnedRules reads the "violates:" comments of a spec's file, or of the files in its folder.
func pinnedRules(path string) (names []string, err error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if !entry.IsDir() && isSpecFile(entry.Name()) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	comment := regexp.MustCompile(`(?m)^[ \t]*(?://|#)[ \t]*violates:(.*)$`)
	for _, file := range files {
		data, err := maxsize.Source.ReadFile(file)
		if err == nil {
			data, err = schema.CleanText(data)
		}
		if err != nil {
			return nil, fileError(file, err)
		}
		for _, found := range comment.FindAllSubmatch(data, -1) {
			for name := range strings.SplitSeq(string(found[1]), ",") {
				names = append(names, strings.TrimSpace(name))
			}
		}
	}
	return names, nil
}
