package starter

import (
	"fmt"
	"regexp"
	"strings"
)

// The lines that keep a spec's environments apart. The workflows set the tag.
const (
	tagField   = "_env"
	tagLine    = tagField + `: *"dev" | string @tag(env)`
	stackLine  = `stack: "%s-\(%s)"`
	prefixLine = `namePrefix: "\(%s)-"`
)

// plainStack finds a stack's name that is the same in every environment.
const plainStack = `(?m)^stack:\s*"([\w.-]+)"`

// perEnvironment gives each environment of a starter spec its own stack, names and subnet.
func perEnvironment(spec string) string {
	stack := regexp.MustCompile(plainStack).FindStringSubmatch(spec)
	lines := fmt.Sprintf(stackLine, stack[1], tagField) +
		"\n\n// The workflow compiles once for each environment, with -t env=NAME.\n" + tagLine +
		"\n\n// Environments may share a host, so each has names of its own.\n" + fmt.Sprintf(prefixLine, tagField)
	if subnet := regexp.MustCompile(`"(10\.\d+)\.\d+(\.\d+/24")`); subnet.MatchString(spec) {
		spec = subnet.ReplaceAllString(spec, `"${1}.\(_subnets[_env])${2}`)
		lines += "\n\n// Each has a subnet too. Keep their names short: a bridge's can have 15 bytes.\n_subnets: {dev: 1, staging: 2, prod: 3}"
	}
	return strings.Replace(spec, stack[0], lines, 1)
}

// environmentEdits says how to keep apart the environments of a spec that init did not write.
func environmentEdits(spec string) (edits []string) {
	field := tagField
	if tagged := regexp.MustCompile(`(?m)^([\w#]+):.*@tag\(env\b`).FindStringSubmatch(spec); tagged != nil {
		field = tagged[1]
	} else {
		edits = append(edits, addLine+tagLine)
	}
	if stack := regexp.MustCompile(plainStack).FindStringSubmatch(spec); stack != nil {
		edits = append(edits, "change the stack to  "+fmt.Sprintf(stackLine, stack[1], field))
	}
	if !strings.Contains(spec, "namePrefix") {
		edits = append(edits, "if environments share a host, give each its own subnets and "+addLine+fmt.Sprintf(prefixLine, field))
	}
	return edits
}
