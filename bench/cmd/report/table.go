package main

import (
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/bench/internal/figure"
)

// A table holds the results of one benchmark function. Its lists are in the
// order of measurement.
type table struct {
	pkg, benchmark string
	units          []unit
	rows           []string // a case and the parts after it, as in "git fill=zeroed"
	impls          []string
	values         map[cell]series
}

type cell struct {
	unit      unit
	row, impl string
}

func (t *table) add(u unit, row, impl string, value float64) {
	t.units, t.rows, t.impls = appendNew(t.units, u), appendNew(t.rows, row), appendNew(t.impls, impl)
	t.values[cell{u, row, impl}] = append(t.values[cell{u, row, impl}], value)
}

// matching returns the rows that match a list of patterns.
func (t *table) matching(patterns string) []string {
	return slices.DeleteFunc(slices.Clone(t.rows), func(row string) bool { return !matches(patterns, row) })
}

// get returns the geometric mean of an impl over rows, round by round, or nil if
// any is absent. The impl "x or y" is the cheaper of the two in each row.
func (t *table) get(u unit, rows []string, impl string) (mean series) {
	for i, row := range rows {
		var best series
		for name := range strings.SplitSeq(impl, " or ") {
			if s := t.values[cell{u, row, name}]; s != nil && (best == nil || s.median() < best.median()) {
				best = s
			}
		}
		if i == 0 {
			mean = slices.Repeat(series{1}, len(best))
		}
		mean = mean.zip(best, func(m, v float64) float64 { return m * math.Pow(v, 1/float64(len(rows))) })
	}
	return mean
}

// A comparison names the ratio of one impl to another, over some rows of a table.
type comparison struct {
	table       *table
	unit        unit
	rows        string // the rows themselves, separated by commas
	rival, ours string
}

// ratio returns the rival's figure over ours, or nil if ours is ever 0. It divides
// round by round, because a machine's speed drifts far more between rounds than
// within one.
func (c comparison) ratio() series {
	rival, ours := c.table.get(c.unit, list(c.rows), c.rival), c.table.get(c.unit, list(c.rows), c.ours)
	if slices.Contains(ours, 0) {
		return nil
	}
	return rival.zip(ours, func(a, b float64) float64 { return a / b })
}

// advantage returns how many times better ours is than the rival.
func (c comparison) advantage() series {
	if c.unit.moreIsBetter() {
		return c.reversed().ratio()
	}
	return c.ratio()
}

func (c comparison) reversed() comparison {
	c.rival, c.ours = c.ours, c.rival
	return c
}

// A series is a figure's value in each round. It is nil if there is no such figure.
type series []float64

// zip combines two series over the rounds that both have.
func (s series) zip(other series, f func(a, b float64) float64) (result series) {
	for i := range min(len(s), len(other)) {
		result = append(result, f(s[i], other[i]))
	}
	return result
}

func (s series) median() float64 { return figure.Summarize(s).Median }

// What stands in place of a figure.
const (
	absent = "–"
	level  = "level" // a ratio whose spread reaches 1, and is at most levelSpread
	noisy  = "noisy" // any other figure whose spread is wider than its effect

	levelSpread = 0.1
)

// format prints a series of measured values.
func (s series) format(u unit) string {
	if s == nil {
		return absent
	}
	if f := figure.Summarize(s); f.Spread <= math.Abs(f.Median) {
		return f.Format(u.format)
	}
	return noisy
}

// differs reports whether a series of ratios is further from 1, and from 0, than
// its spread.
func (s series) differs() bool {
	if s == nil {
		return false
	}
	f := figure.Summarize(s)
	return f.Spread < math.Abs(f.Median-1) && f.Spread <= f.Median
}

// formatRatio prints a series of ratios.
func (s series) formatRatio() string {
	switch {
	case s == nil:
		return absent
	case s.differs():
		return figure.Summarize(s).Format(figure.Ratio)
	case figure.Summarize(s).Spread <= levelSpread:
		return level
	}
	return noisy
}

// A unit is one that a benchmark reports, such as cpu-ns/op. What stands before
// any slash, and after any hyphen, says what kind of number it is.
type unit string

func (u unit) kind() string {
	numerator, _, _ := strings.Cut(string(u), "/")
	return numerator[strings.LastIndex(numerator, "-")+1:]
}

func (u unit) format(v float64) string {
	switch u.kind() {
	case "ns":
		return figure.Time(v)
	case "ms":
		return figure.Time(v * 1e6)
	case "B":
		return figure.Bytes(v)
	case "MiB":
		return figure.Bytes(v * (1 << 20))
	case "%":
		return figure.Percent(v)
	}
	return figure.Count(v)
}

func (u unit) moreIsBetter() bool { return matches("*/s,*-s,*-%,hit-ratio,fill-*", string(u)) }

// judged reports whether a worse figure in this unit is a loss: a time, memory or
// a hit ratio. The garbage made, in allocs/op or B/op, only explains those.
func (u unit) judged() bool { return u != "B/op" && matches("ns,ms,B,MiB,rss,%", u.kind()) }
