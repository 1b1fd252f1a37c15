package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// pageAccess is what the page draws of an analysis.
type pageAccess struct {
	Counts string `json:"counts"`
	// Changes holds a sentence for each line that opens or closes something.
	Changes []pageChange `json:"changes"`
	Boxes   []pageBox    `json:"boxes"`
	Usage   [][]string   `json:"usage"`
}

type pageChange struct {
	Change schema.AccessChange `json:"change"`
	Public bool                `json:"public"`
	Text   string              `json:"text"`
}

// A pageBox is the machines that have the same networks and the same flows.
type pageBox struct {
	Networks string     `json:"networks"`
	Names    []string   `json:"names"`
	Flows    []pageFlow `json:"flows"`
	Unknown  []string   `json:"unknown"`
}

type pageFlow struct {
	pageChange
	From  string `json:"from"`
	Label string `json:"label"`
}

func newPageAccess(a *schema.Analysis) pageAccess {
	const named = 10
	text := schema.Printable
	page := pageAccess{Counts: countFlows(a)}
	change := func(line accessLine) pageChange {
		return pageChange{line.first().Change, line.first().Public, text(line.sentence(schema.Some(line.targets, named), asItIs))}
	}
	page.Changes = mapped(accessLines(changedAccess(a.Access)), change)
	if len(a.Usage) > 0 {
		page.Usage = append([][]string{usageHeading}, mapped(a.Usage, func(row schema.Usage) []string { return usageCells(row, text) })...)
	}

	flows, unknown := map[string][]pageFlow{}, map[string][]string{}
	for _, line := range accessLines(a.Access) {
		flow := pageFlow{change(line), text(line.first().DescribeSource(asItIs)), text(line.traffic())}
		for _, target := range line.targets {
			flows[target] = append(flows[target], flow)
		}
	}
	for _, u := range a.Unknown {
		unknown[u.Address] = append(unknown[u.Address], text(u.Reason))
	}
	at := map[string]int{}
	for _, address := range schema.SortedKeys(a.Machines) {
		box := pageBox{Networks: text(strings.Join(a.Machines[address].Networks, ", ")), Flows: flows[address], Unknown: unknown[address]}
		looks := mapped(box.Flows, func(flow pageFlow) string { return string(flow.Change) + flow.From + flow.Label })
		key := strings.Join(slices.Concat([]string{box.Networks}, looks, box.Unknown), "\n")
		if _, listed := at[key]; !listed {
			at[key], page.Boxes = len(page.Boxes), append(page.Boxes, box)
		}
		page.Boxes[at[key]].Names = append(page.Boxes[at[key]].Names, text(address))
	}
	slices.SortStableFunc(page.Boxes, func(x, y pageBox) int { return cmp.Compare(x.Networks, y.Networks) })
	return page
}
