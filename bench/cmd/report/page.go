package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A job is something that a reader wants done. It has one table on the
// performance page, of how many times better Quarry does than each rival.
type job struct {
	title, text string
	rivals      string // the columns: impls, separated by commas
	rows        []jobRow
}

type jobRow struct {
	label              string
	section, benchmark string
	cases              string // patterns of rows; several rows give their geometric mean
	unit               unit
	ours               string
}

// A page is the performance page, while it is being written.
type page struct {
	all       []*results
	toResults string              // the folder of RESULTS.md
	shown     map[comparison]bool // the ratios that are on the page
	err       error
}

// performancePage returns the page and the ratios that it shows. It leaves out the
// rows of sections that are not in all.
func performancePage(all []*results, jobs []job, toResults string) (string, map[comparison]bool, error) {
	p := &page{all: all, toResults: toResults, shown: map[comparison]bool{}}
	blocks := []string{"# Performance", fmt.Sprintf(prose(introduction), setup(all), toResults)}
	for _, j := range jobs {
		if cells := p.cells(j); len(cells) > 1 {
			blocks = append(blocks, "## "+j.title, prose(j.text), markdownTable(cells))
		}
	}
	blocks = append(blocks, "## Where Quarry loses", lossesText, p.losses(), "## Data", credits)
	return strings.Join(blocks, "\n\n") + "\n", p.shown, p.err
}

const introduction = `Each figure says how many times better Quarry does than the rival that heads its column: 2× is half the time or memory,
and below 1× Quarry loses. *-gogc400* is the same rival with GOGC=400, which needs no new code: try that first. Most of these
loops do little but allocate, and a program gains in proportion to the time that it spends on allocation and the GC.

%s
´go run ./cmd/report´ in ´bench/´ measures again and writes this page. [Results](%sRESULTS.md) has the times, every
case and more rivals, and [Benchmarks](benchmarks.md#method) the method. ± is the spread between rounds. A figure whose spread
is wider than its effect is left out, as *level* or *noisy*, and – was not measured.`

const lossesText = `For each rival that is more than 5% better in any measured case, this is the worst such case. The figure is how many times
better the rival does. Some rivals do less, or are unsafe: each link says how.`

const credits = `- The JSON documents are those that the Go project benchmarks encoding/json on (BSD-3-Clause).
- The protobuf messages are traces from Zipkin's test data, also converted to OTLP, and the metrics example of
  opentelemetry-proto (Apache-2.0); the Go compiler's profile (BSD-3-Clause); and the schemas of these and of protobuf.
- The sizes of cached values are from the cachebench configurations of Meta's CacheLib (Apache-2.0).
- The surfaceflinger and systemui traces are from the Android Open Source Project's memory_replay (Apache-2.0). The others
  were recorded with heaptrack: "git log -p", gcc's cc1, and perl running pod2man.`

// cells returns a job's table.
func (p *page) cells(j job) [][]string {
	cells := [][]string{append([]string{""}, list(j.rivals)...)}
	for _, row := range j.rows {
		i := slices.IndexFunc(p.all, func(r *results) bool { return r.name == row.section })
		if i < 0 {
			continue
		}
		r, line := p.all[i], []string{prose(row.label)}
		t := r.find(row.benchmark)
		for _, rival := range list(j.rivals) {
			c := comparison{t, row.unit, strings.Join(t.matching(row.cases), ","), rival, row.ours}
			line, p.shown[c] = append(line, c.advantage().formatRatio()), true
		}
		if allAbsent(line[1:]) && r.skips == nil {
			p.err = errors.Join(p.err, fmt.Errorf("section %s lacks %s of %s/case=%s/impl=%s, or all its rivals", r.name, row.unit, row.benchmark, row.cases, row.ours))
		}
		cells = append(cells, line)
	}
	return cells
}

// leastLoss is the smallest advantage of a rival that counts as a loss.
const leastLoss = 1.05

// losses returns a table with a line for each section in which Quarry loses.
func (p *page) losses() string {
	cells := [][]string{{"Where", "Loses to"}}
	for _, r := range p.all {
		var entries []string
		for _, rival := range list(r.rivals) {
			if c, ok := r.worst(rival); ok {
				entries = append(entries, fmt.Sprintf("%s, %s (%s, %s %s, %s)",
					rival, c.reversed().advantage().formatRatio(), c.ours, c.table.benchmark, c.rows, c.unit))
			}
		}
		if entries != nil {
			cells = append(cells, []string{fmt.Sprintf("[%s](%sRESULTS.md#%s)", r.title, p.toResults, anchor(r.title)), strings.Join(entries, "<br>")})
		}
	}
	if len(cells) == 1 {
		return "No loss was measured."
	}
	return markdownTable(cells)
}

// worst returns the comparison in which a rival is furthest ahead of any of ours.
func (r *results) worst(rival string) (worst comparison, found bool) {
	most := leastLoss
	for _, t := range r.tables {
		for _, u := range t.units {
			for _, row := range t.rows {
				for _, ours := range list(r.ours) {
					c := comparison{t, u, row, rival, ours}
					if lead := c.reversed().advantage(); u.judged() && lead.differs() && lead.median() > most {
						worst, found, most = c, true, lead.median()
					}
				}
			}
		}
	}
	return worst, found
}
