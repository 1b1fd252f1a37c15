package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// An accessLine is what one path lets in, for all the machines for which that is the same.
type accessLine struct {
	// entries are those of the first target.
	entries []schema.Access
	targets []string
}

func (l accessLine) first() schema.Access { return l.entries[0] }

func (l accessLine) traffic() string { return schema.DescribeTraffic(l.entries) }

func pathOf(entry schema.Access) string {
	return fmt.Sprint(entry.Change, entry.From, entry.Public, entry.Routed, entry.IPVersion, entry.Via, entry.Entrance)
}

// accessLines folds entries, which are in the order of their targets. What is opened comes first, and of that what is public.
func accessLines(entries []schema.Access) []accessLine {
	var own []accessLine
	at := map[string]int{}
	for _, entry := range entries {
		key := entry.To + " " + pathOf(entry)
		if _, listed := at[key]; !listed {
			at[key], own = len(own), append(own, accessLine{targets: []string{entry.To}})
		}
		own[at[key]].entries = append(own[at[key]].entries, entry)
	}
	var lines []accessLine
	clear(at)
	for _, line := range own {
		key := pathOf(line.first()) + line.traffic()
		if i, listed := at[key]; listed {
			lines[i].targets = append(lines[i].targets, line.targets...)
		} else {
			at[key], lines = len(lines), append(lines, line)
		}
	}
	slices.SortStableFunc(lines, func(a, b accessLine) int { return cmp.Compare(a.rank(), b.rank()) })
	return lines
}

func (l accessLine) rank() int {
	rank := 2 * slices.Index([]schema.AccessChange{schema.Opened, schema.Closed, schema.Kept}, l.first().Change)
	if !l.first().Public {
		rank++
	}
	return rank
}

// sentence spells each address with name.
func (l accessLine) sentence(targets string, name func(string) string) string {
	entry := l.first()
	start := map[schema.AccessChange]string{schema.Opened: "Opens %s", schema.Closed: "Closes %s", schema.Kept: "Keeps %s open"}[entry.Change]
	return fmt.Sprintf(start, targets) + " to " + entry.DescribeSource(name) + " on " + l.traffic() + entry.DescribePath(name)
}

func asItIs(text string) string { return text }

// An unknownLine is one reason, with all that it holds for.
type unknownLine struct {
	reason    string
	addresses []string
}

func unknownLines(all []schema.Unknown) (lines []unknownLine) {
	at := map[string]int{}
	for _, unknown := range all {
		if _, listed := at[unknown.Reason]; !listed {
			at[unknown.Reason], lines = len(lines), append(lines, unknownLine{reason: unknown.Reason})
		}
		lines[at[unknown.Reason]].addresses = append(lines[at[unknown.Reason]].addresses, unknown.Address)
	}
	return lines
}

// changedAccess leaves out what is kept, and what a machine opens or closes to all the internet as well.
func changedAccess(entries []schema.Access) []schema.Access {
	key := func(entry schema.Access) string {
		return fmt.Sprint(entry.To, entry.Change, entry.Protocol, entry.PortMin, entry.PortMax)
	}
	changed, toAll := only(entries, func(entry schema.Access) bool { return entry.Change != schema.Kept }), map[string]bool{}
	for _, entry := range changed {
		if entry.Public && entry.From == "0.0.0.0/0" {
			toAll[key(entry)] = true
		}
	}
	return only(changed, func(entry schema.Access) bool { return entry.Public || !toAll[key(entry)] })
}

// markdownAccess returns the few lines of a comment that say what the plan opens and closes, or "".
func markdownAccess(a *schema.Analysis) string {
	const mostFlows, mostUnknown, lineBudget = 6, 3, 1000
	names := func(addresses []string) string { return fitting(addresses, code, pointBudget) }
	var items []string
	flows := accessLines(changedAccess(a.Access))
	for _, line := range flows[:min(len(flows), mostFlows)] {
		sentence := line.sentence(names(line.targets), code)
		if len(sentence) > lineBudget {
			line.entries = slices.Clone(line.entries)
			line.entries[0].Via = nil
			sentence = line.sentence(names(line.targets), code)
		}
		items = append(items, sentence)
	}
	unknown := unknownLines(only(a.Unknown, func(unknown schema.Unknown) bool { return unknown.New }))
	for _, line := range unknown[:min(len(unknown), mostUnknown)] {
		items = append(items, "Not known for "+names(line.addresses)+": "+prose(line.reason))
	}
	if more := len(flows) + len(unknown) - len(items); more > 0 {
		items = append(items, fmt.Sprintf("… %d more, which `plan analyze` lists", more))
	}
	if len(items) == 0 {
		return ""
	}
	return "\n#### Access\n\n- " + strings.Join(items, "\n- ") + "\n"
}

// markdownQuotas returns a line for each quota that the run does not fit in, or "".
func markdownQuotas(a *schema.Analysis) string {
	const most = 10
	lines := mapped(only(a.Usage, schema.Usage.Exceeds), func(row schema.Usage) string {
		return fmt.Sprintf("%s needs %s at the peak, and %s", code(row.Connection), amountOf(row.What, row.Peak), roomOf(row))
	})
	if len(lines) == 0 {
		return ""
	}
	return "\n#### Over quota\n\n- " + strings.Join(schema.Abridged(lines, most), "\n- ") + "\n"
}
