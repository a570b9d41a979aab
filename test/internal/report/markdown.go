package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Markdown returns the figures, the requests and the verdicts as tables.
func (r *Report) Markdown() string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Benchmark: %s\n\n", r.Scenario)
	for _, line := range r.Setup {
		fmt.Fprintf(&page, "- %s\n", line)
	}
	page.WriteString("\nFigures and ratios are medians of the repeats. Other targets are judged by the worst repeat.\n")
	for _, c := range r.Cases() {
		fmt.Fprintf(&page, "\n## %s\n", c)
		groups := r.byContender(c)
		page.WriteString(r.figureTable(groups))
		page.WriteString(requestTable(groups))
		for _, run := range slices.Concat(groups...) {
			page.WriteString(r.minuteTable(run))
		}
		page.WriteString(r.verdictTable(c))
	}
	return page.String()
}

func (r *Report) figureTable(groups [][]Run) string {
	return compare("Figure", r.Columns, groups, func(run Run, figure Figure) (float64, bool) {
		value, ok := run.Figures[figure]
		return value, ok
	})
}

func requestTable(groups [][]Run) string {
	kinds := map[string]int{}
	for _, run := range slices.Concat(groups...) {
		maps.Copy(kinds, run.Requests)
	}
	return compare("Requests", slices.Sorted(maps.Keys(kinds)), groups, func(run Run, kind string) (float64, bool) {
		return float64(run.Requests[kind]), true
	})
}

// compare makes a table with a row for each key and a column for each contender.
func compare[K ~string](heading string, keys []K, groups [][]Run, get func(Run, K) (float64, bool)) string {
	header := []string{heading}
	for _, group := range groups {
		header = append(header, group[0].Contender)
	}
	var rows [][]string
	for _, key := range keys {
		cells := make([]string, len(groups))
		for i, group := range groups {
			var values []float64
			for _, run := range group {
				if value, ok := get(run, key); ok {
					values = append(values, value)
				}
			}
			if len(values) > 0 {
				cells[i] = Number(Median(values))
			}
		}
		if slices.Max(cells) != "" {
			rows = append(rows, append([]string{string(key)}, cells...))
		}
	}
	return table(header, rows)
}

func (r *Report) minuteTable(run Run) string {
	header := []string{fmt.Sprintf("Minute (%s, repeat %d)", run.Contender, run.Repeat)}
	rows := make([][]string, len(run.Minutes))
	for i := range rows {
		rows[i] = []string{strconv.Itoa(i + 1)}
	}
	for _, figure := range r.Columns {
		if !slices.ContainsFunc(run.Minutes, func(minute map[Figure]float64) bool { _, ok := minute[figure]; return ok }) {
			continue
		}
		header = append(header, string(figure))
		for i, minute := range run.Minutes {
			rows[i] = append(rows[i], Number(minute[figure]))
		}
	}
	return table(header, rows)
}

func (r *Report) verdictTable(c Case) string {
	var rows [][]string
	for _, verdict := range r.Verdicts {
		if verdict.Case != c {
			continue
		}
		var repeats []string
		for _, value := range verdict.Repeats {
			repeats = append(repeats, Number(value))
		}
		outcome := "**not met**"
		if verdict.Met {
			outcome = "met"
		}
		rows = append(rows, []string{
			verdict.Contender + ": " + verdict.Target, Number(verdict.AtMost), Number(verdict.Measured), strings.Join(repeats, ", "), outcome,
		})
	}
	return table([]string{"Target", "At most", "Measured", "Repeats", "Verdict"}, rows)
}

// table pads its cells, since it is also read in a terminal.
func table(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	lines := slices.Concat([][]string{header, make([]string, len(header))}, rows)
	widths := make([]int, len(header))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], len(cell), 3)
		}
	}
	for i, width := range widths {
		lines[1][i] = strings.Repeat("-", width)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("\n|")
		for i, cell := range line {
			fmt.Fprintf(&text, " %-*s |", widths[i], cell)
		}
	}
	return text.String() + "\n"
}

// Number gives three significant digits, but never rounds away part of a count.
func Number(value float64) string {
	if value == math.Trunc(value) || math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(math.Abs(value)))), 64)
}
