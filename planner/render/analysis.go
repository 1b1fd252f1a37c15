package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/plan/plan/schema"
)

var measureNames = map[schema.Measure]string{
	schema.CPUs: "CPUs", schema.Memory: "MiB of memory", schema.Disk: "GiB of disk", schema.Machines: "machines", schema.PublicAddresses: "public addresses",
}

func amountOf(what schema.Measure, amount int64) string {
	return fmt.Sprint(amount, " ", measureNames[what])
}

func roomOf(row schema.Usage) string {
	if row.Others == 0 {
		return fmt.Sprint("the quota is ", *row.Quota)
	}
	return fmt.Sprintf("the quota is %d, of which others use %d", *row.Quota, row.Others)
}

var usageHeading = []string{"Connection", "What", "Before", "Peak", "After", "Remarks"}

func usageCells(row schema.Usage, name func(string) string) []string {
	var remarks []string
	if row.Exceeds() {
		remarks = append(remarks, "does not fit")
	}
	if row.Quota != nil {
		remarks = append(remarks, roomOf(row))
	}
	if row.Uncounted > 0 {
		remarks = append(remarks, "without "+schema.Count(row.Uncounted, "resource")+" of no known size")
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return []string{name(row.Connection), measureNames[row.What], number(row.Before), number(row.Peak), number(row.After), strings.Join(remarks, "; ")}
}

func countFlows(a *schema.Analysis) string {
	counts := map[schema.AccessChange]int{}
	for _, entry := range a.Access {
		counts[entry.Change]++
	}
	return fmt.Sprintf("%s opened, %d closed, %d kept", schema.Count(counts[schema.Opened], "flow"), counts[schema.Closed], counts[schema.Kept])
}

// namedInLine is how many machines a sentence names. More go on lines of their own.
const namedInLine = 3

// AnalysisText writes an analysis for a terminal or a log.
func AnalysisText(w io.Writer, stack string, a *schema.Analysis, color bool) error {
	t := newTerminal(w, color)
	t.line(0, span{bold, "Analysis of " + stack + ": " + countFlows(a)})
	if len(a.Access) > 0 {
		t.heading(bold, "Access")
	}
	for _, line := range accessLines(a.Access) {
		look := map[schema.AccessChange]style{schema.Opened: yellow, schema.Closed: green}[line.first().Change]
		if look == yellow && line.first().Public {
			look = red
		}
		if len(line.targets) <= namedInLine {
			t.line(1, span{look, line.sentence(strings.Join(line.targets, ", "), asItIs)})
			continue
		}
		t.line(1, span{look, line.sentence(schema.Count(len(line.targets), "machine"), asItIs)})
		t.list(2, span{}, line.targets)
	}
	if len(a.Usage) > 0 {
		t.heading(bold, "Usage")
		t.usage(a.Usage)
	}
	if len(a.Unknown) > 0 {
		t.heading(yellow, "Not known")
	}
	for _, line := range unknownLines(a.Unknown) {
		line.addresses[len(line.addresses)-1] += ": " + line.reason
		t.list(1, span{}, line.addresses)
	}
	return t.out.Flush()
}

func (t *terminal) usage(rows []schema.Usage) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.ToUpper(strings.Join(usageHeading, "\t"))) // a Builder takes all
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(usageCells(row, schema.Printable), "\t"))
	}
	_ = table.Flush()
	for line := range strings.Lines(aligned.String()) {
		t.line(1, span{plain, strings.TrimRight(line, " \n")})
	}
}

// AnalysisMarkdown writes a whole analysis, however long that is.
func AnalysisMarkdown(w io.Writer, stack string, a *schema.Analysis) error {
	var out strings.Builder
	names := func(addresses []string) string { return strings.Join(mapped(addresses, code), ", ") }
	fmt.Fprintf(&out, "### Analysis of %s\n\n%s.\n", code(stack), countFlows(a))
	if len(a.Access) > 0 {
		out.WriteString("\n#### Access\n\n")
	}
	for _, line := range accessLines(a.Access) {
		out.WriteString("- " + line.sentence(names(line.targets), code) + "\n")
	}
	if len(a.Usage) > 0 {
		out.WriteString("\n#### Usage\n\n| " + strings.Join(usageHeading, " | ") + " |\n| --- | --- | --: | --: | --: | --- |\n")
	}
	for _, row := range a.Usage {
		out.WriteString("| " + strings.Join(usageCells(row, prose), " | ") + " |\n")
	}
	if len(a.Unknown) > 0 {
		out.WriteString("\n#### Not known\n\n")
	}
	for _, line := range unknownLines(a.Unknown) {
		out.WriteString("- " + names(line.addresses) + ": " + prose(line.reason) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
