package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// resultsPage returns the full tables, and their plots by path from the
// performance page. That page lies in the folder toPage, and has the ratios in shown.
func resultsPage(all []*results, shown map[comparison]bool, toPage string) (string, map[string]string, error) {
	blocks := []string{"# Results", setup(all) + prose(`
´go run ./cmd/report´ generates this page. A cell has an impl's figure and, in brackets, that figure over the one in the
first column of figures, which is Quarry's. The [main] ratios stand in Performance instead. [Benchmarks](`+toPage+`benchmarks.md#method)
has the method, and the doc comment of each benchmark defines its cases, impls and units.`)}
	plots := map[string]string{}
	for _, r := range all {
		blocks = append(blocks, r.markdown(shown))
		for _, c := range r.charts {
			svg, err := c.draw(r.find(c.benchmark))
			if err != nil {
				return "", nil, fmt.Errorf("plot %s: %w", c.file, err)
			}
			if path := "plots/" + c.file + ".svg"; svg != "" {
				plots[path], blocks = svg, append(blocks, fmt.Sprintf("![%s](%s)", c.title, toPage+path))
			}
		}
	}
	blocks = append(blocks, "The inputs are [public data]("+toPage+"performance.md#data).", "[main]: "+toPage+"performance.md\n")
	return strings.Join(blocks, "\n\n"), plots, nil
}

// markdown returns a section's text and tables, with a link in place of each ratio
// that is shown elsewhere.
func (r *results) markdown(shown map[comparison]bool) string {
	blocks := []string{"## " + r.title, prose(r.text)}
	if r.config == nil {
		return strings.Join(append(blocks, "Not measured: `-only "+r.name+"` adds it."), "\n\n")
	}
	blocks = append(blocks, fmt.Sprintf("Section `%s` took %s.", r.name, r.config["took"]))
	for _, t := range r.tables {
		if len(t.values) > 0 {
			blocks = append(blocks, fmt.Sprintf("`Benchmark%s` in `%s`, %s:", t.benchmark, t.pkg, t.describeRounds()), r.grid(t, shown))
		}
	}
	for _, reason := range r.skips {
		blocks = append(blocks, "Skipped: "+reason)
	}
	return strings.Join(blocks, "\n\n")
}

// grid lays out a table, with a line for each unit and row and a column for each impl.
func (s section) grid(t *table, shown map[comparison]bool) string {
	ours := append(slices.DeleteFunc(list(s.ours), t.lacks), t.impls[0])[0]
	others := slices.DeleteFunc(slices.Clone(t.impls), func(impl string) bool { return impl == ours })
	ratios := slices.DeleteFunc(list(s.ratios), func(title string) bool {
		a, b, _ := strings.Cut(title, " ÷ ")
		return t.lacks(a) || t.lacks(b)
	})
	ratio := func(c comparison) string {
		if shown[c] {
			return "[main]"
		}
		return c.ratio().formatRatio()
	}
	cells := [][]string{slices.Concat([]string{"Unit", "Case", ours}, others, ratios)}
	place := func(u unit) int {
		return slices.IndexFunc(list(s.units), func(pattern string) bool { return matches(pattern, string(u)) })
	}
	for _, u := range slices.SortedStableFunc(slices.Values(t.units), func(a, b unit) int { return place(a) - place(b) }) {
		for _, l := range t.lines(s.means) {
			line := []string{string(u), l.label, t.get(u, l.rows, ours).format(u)}
			for _, impl := range others {
				text := t.get(u, l.rows, impl).format(u)
				if r := ratio(comparison{t, u, strings.Join(l.rows, ","), impl, ours}); r != absent && r != text {
					text += " (" + r + ")"
				}
				line = append(line, text)
			}
			for _, title := range ratios {
				a, b, _ := strings.Cut(title, " ÷ ")
				line = append(line, ratio(comparison{t, u, strings.Join(l.rows, ","), a, b}))
			}
			if !allAbsent(line[2:]) {
				cells = append(cells, line)
			}
		}
	}
	return markdownTable(cells)
}

func allAbsent(cells []string) bool {
	return !slices.ContainsFunc(cells, func(text string) bool { return text != absent })
}

// lacks reports whether the table has no results for an impl, or for any of "x or y".
func (t *table) lacks(impl string) bool {
	return !slices.ContainsFunc(strings.Split(impl, " or "), func(name string) bool { return slices.Contains(t.impls, name) })
}

// A line of a grid is one row of a table, or the geometric mean of several.
type line struct {
	label string
	rows  []string
}

// lines returns the table's rows. With means, it adds one for each set of rows
// that differ only in their case.
func (t *table) lines(means bool) []line {
	var lines []line
	var suffixes []string
	for _, row := range t.rows {
		name, _, _ := strings.Cut(row, " ")
		lines, suffixes = append(lines, line{row, []string{row}}), appendNew(suffixes, row[len(name):])
	}
	for _, suffix := range suffixes {
		if rows := t.matching("*" + suffix); means && len(rows) > 1 {
			lines = append(lines, line{"**geometric mean**" + suffix, rows})
		}
	}
	return lines
}

func (t *table) describeRounds() string {
	var rounds []int
	for _, s := range t.values {
		rounds = append(rounds, len(s))
	}
	switch fewest, most := slices.Min(rounds), slices.Max(rounds); {
	case most == 1:
		return "1 round"
	case fewest == most:
		return fmt.Sprintf("%d rounds", most)
	default:
		return fmt.Sprintf("%d to %d rounds", fewest, most)
	}
}

// markdownTable pads the cells, so that the table also reads well as text. The
// first row is the header, and the last column is not padded.
func markdownTable(cells [][]string) string {
	widths := make([]int, len(cells[0]))
	for _, row := range cells {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var lines []string
	for _, row := range slices.Insert(slices.Clone(cells), 1, slices.Repeat([]string{"---"}, len(widths))) {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "| %-*s ", widths[i], cell)
		}
		lines = append(lines, line.String()+"|")
	}
	return strings.Join(lines, "\n")
}

// prose turns each ´ into the backquote that a raw string cannot hold.
func prose(text string) string { return strings.ReplaceAll(text, "´", "`") }

// anchor returns the fragment of a heading of letters, digits, spaces, commas and hyphens.
func anchor(title string) string {
	return strings.ToLower(strings.NewReplacer(" ", "-", ",", "").Replace(title))
}
