package compiler

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// refuseKeyAsName catches a name that matches no object of the spec, but is the key of one
// that goes by another name. It would quietly mean someone else's object.
func (k *linker) refuseKeyAsName(l *leaf, use schema.Use, report schema.Report) {
	meant := k.keyedAs(l, use)
	if meant == nil {
		return
	}
	at := writtenAt(l, k.spec.valueAt(l.address), use)
	if at == nil {
		return // a default, which the spec does not write
	}
	hint := fmt.Sprintf(`write "${{ %s.name }}", or in CUE %s.#out.name`, meant.address, cuePath(meant.address))
	if use.Path[0] == schema.ConnectionField {
		hint = fmt.Sprintf("write %q in the connection", meant.Name)
	} else if meant == l {
		hint = fmt.Sprintf("for the resource itself, write %q", l.Name)
	}
	report.Error(at, fmt.Sprintf("%q would be someone else's %s: the resource %s is named %q", use.Name, use.Kind, meant.address, meant.Name),
		hint+"; if the other object is meant, give "+meant.address+" another key, with movedFrom")
}

// keyedAs returns the resource that a name is the address of, tried in the enclosing stack first and then outward.
func (k *linker) keyedAs(l *leaf, use schema.Use) *leaf {
	for scope := l.parent; scope != nil; scope = scope.parent {
		for _, other := range k.keyed[unprefixedName(scope.addressOf(use.Name))] {
			usable := other.Kind == use.Kind && other.State != schema.Absent && schema.Within(other.address, scope.address)
			if usable && k.named.Likelihood(l.Resource, use, other.Resource) == kinds.Certain {
				return other
			}
		}
	}
	return nil
}

// unprefixedName returns the default name of what lies at an address, without namePrefix.
func unprefixedName(address string) string { return strings.ReplaceAll(address, "/", "-") }

// writtenAt returns the field that gives a name: that of the use, or one that is short for it. It is nil for none.
func writtenAt(l *leaf, value cue.Value, use schema.Use) schema.Path {
	if lookup(value, use.Path[0]).Exists() {
		return use.Path
	}
	for key, member := range source.Members(value) {
		text, _ := member.String() // "" for what is not text
		isShorthand := l.Props[key] == nil && !slices.Contains(schema.CommonDefinition.Fields().Names(), key)
		if isShorthand && text == use.Name {
			return schema.Path{key}
		}
	}
	return nil
}

func cuePath(address string) cue.Path {
	var selectors []cue.Selector
	for _, key := range pathOf(address, nil) {
		selectors = append(selectors, cue.Str(key))
	}
	return cue.MakePath(selectors...)
}
