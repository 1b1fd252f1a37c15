package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// leastFolded is the number of like actions from which they are shown as one.
const leastFolded = 3

// A fold is actions that differ only in their object and in the values that they set.
type fold []*schema.Action

// folds groups like actions. A fold stands where its last action does, so that
// the starts of a group still come after its creates.
func folds(actions []*schema.Action) []fold {
	keys, groups := mapped(actions, foldKey), map[string]fold{}
	for i, action := range actions {
		groups[keys[i]] = append(groups[keys[i]], action)
	}
	var result []fold
	for i, action := range actions {
		if group := groups[keys[i]]; len(group) < leastFolded {
			result = append(result, fold{action})
		} else if group[len(group)-1] == action {
			result = append(result, group)
		}
	}
	return result
}

func foldKey(action *schema.Action) string {
	parts := slices.Concat([]string{string(action.Verb), place(action), action.Reason}, flags(action), details(action),
		mapped(action.Changes, func(change schema.Change) string { return change.Path.String() }))
	return strings.Join(mapped(parts, strconv.Quote), "")
}

// A variant is one of the values that the actions of a fold give to a field.
type variant struct {
	change   schema.Change
	subjects []string
}

// variants returns the ways in which the fold changes its nth field. The rarest
// come first, so that the odd one out is the last to be cut for space.
func (f fold) variants(n int) []variant {
	var found []variant
	index := map[[2]string]int{}
	for _, action := range f {
		change := action.Changes[n]
		key := [2]string{Value(change.From), Value(change.To)}
		if _, listed := index[key]; !listed {
			index[key] = len(found)
			found = append(found, variant{change: change})
		}
		found[index[key]].subjects = append(found[index[key]].subjects, subject(action))
	}
	slices.SortStableFunc(found, func(a, b variant) int { return cmp.Compare(len(a.subjects), len(b.subjects)) })
	return found
}

// diff returns what all the actions change and then, field by field, up to most variants of the rest.
func (f fold) diff(resources map[string]*schema.Resource, most int) []diffLine {
	var common, differing []diffLine
	for n := range f[0].Changes {
		if len(f) > 1 && f.setsDefaultNames(n, resources) {
			continue
		}
		variants := f.variants(n)
		if len(variants) == 1 {
			common = append(common, changeLines(variants[0].change)...)
			continue
		}
		for _, v := range variants[:min(most, len(variants))] {
			lines := changeLines(v.change)
			lines[0].Text = "[" + owners(v.subjects) + "] " + lines[0].Text
			differing = append(differing, lines...)
		}
		if rest := len(variants) - most; rest > 0 {
			differing = append(differing, diffLine{same, "… " + schema.Count(rest, "more value") + " of " + pathText(f[0].Changes[n].Path)})
		}
	}
	return append(common, differing...)
}

// setsDefaultNames reports whether the nth change only repeats each action's address.
func (f fold) setsDefaultNames(n int, resources map[string]*schema.Resource) bool {
	return !slices.ContainsFunc(f, func(action *schema.Action) bool {
		change, resource := action.Changes[n], resources[action.Resource]
		setsFirstName := change.Field() == "name" && change.From == nil
		return !setsFirstName || resource == nil || !resource.DefaultName
	})
}

func owners(subjects []string) string {
	const named = 3
	text := strings.Join(subjects[:min(named, len(subjects))], ", ")
	if rest := len(subjects) - named; rest > 0 {
		text += " and " + strconv.Itoa(rest) + " more"
	}
	return schema.Printable(text)
}
