package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/quarry/quarry/internal/dev/cacheload"
	"github.com/quarry/quarry/internal/plural"
)

// report prints a column for each result, in the order of kinds.
func report(out io.Writer, c cacheload.Config, results []cacheload.Result) error {
	type result = cacheload.Result
	rows := []struct {
		name string
		cell func(result) string
	}{
		{"requests a second", func(r result) string { return fmt.Sprintf("%.0f", float64(r.Requests)/r.Elapsed.Seconds()) }},
		{"hits", func(r result) string { return percent(float64(r.Hits) / float64(r.Requests)) }},
		{"values / limit, before the shift", func(r result) string { return percent(r.FillBefore) }},
		{"values / limit, lowest during it", func(r result) string { return percent(r.FillLowest) }},
		{"values / limit, after it", func(r result) string { return percent(r.FillAfter) }},
		{"peak RSS", func(r result) string { return mebibytes(r.PeakRSS, r.PeakRSS != 0) }},
		{"RSS left when emptied", func(r result) string { return mebibytes(r.RSSLeft, r.HasRSSLeft) }},
		{"GC cycles", func(r result) string { return fmt.Sprint(r.GCCycles) }},
		{"GC CPU time", func(r result) string { return r.GCTime.Round(100 * time.Microsecond).String() }},
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "limit %d MiB, %d requests, %s\n\n", c.Limit>>20, results[0].Requests, plural.Of(c.Workers, "worker"))
	for i := range results {
		fmt.Fprint(w, "\t", kinds[i].title)
	}
	for _, row := range rows {
		fmt.Fprint(w, "\n", row.name)
		for _, r := range results {
			fmt.Fprint(w, "\t", row.cell(r))
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func mebibytes(bytes int64, known bool) string {
	if !known {
		return "unknown"
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
