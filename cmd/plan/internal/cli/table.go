package cli

import (
	"strings"
	"text/tabwriter"

	"github.com/plan/plan/schema"
)

// table returns one printable line for each row, with the columns aligned.
func table(rows [][]string) []string {
	var out strings.Builder
	writer := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = writer.Write([]byte(schema.Printable(cell) + "\t")) // a Builder takes all
		}
		_, _ = writer.Write([]byte("\n"))
	}
	_ = writer.Flush()
	var lines []string
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
