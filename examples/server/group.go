package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/jsontree"
)

type group struct {
	key   string
	count int
	sum   float64
}

// groupBy groups records by their member named by, in order of first
// appearance. Unless sum is empty, it adds up their member of that name.
func groupBy(a *arena.Arena, records *jsontree.Value, by, sum string) ([]*group, error) {
	if records.Kind != jsontree.Array {
		return nil, errors.New("the body must be an array of objects")
	}
	var groups []*group
	index := arena.NewMap[string, *group](a)
	n := 0
	for record := range records.Children() {
		n++
		key := record.Get(by)
		if key == nil || key.Kind != jsontree.String {
			return nil, fmt.Errorf("record %d has no string named %q", n, by)
		}
		g, ok := index.Get(key.Text)
		if !ok {
			g = arena.NewFrom(a, group{key: key.Text})
			index.Set(g.key, g)
			groups = arena.Append(a, groups, g)
		}
		g.count++
		if sum == "" {
			continue
		}
		amount := record.Get(sum)
		if amount == nil || amount.Kind != jsontree.Number {
			return nil, fmt.Errorf("record %d has no number named %q", n, sum)
		}
		if g.sum += amount.Number; math.IsInf(g.sum, 0) {
			return nil, fmt.Errorf("record %d overflows the sum of %q", n, sum)
		}
	}
	return groups, nil
}

// encode returns groups as a line of JSON.
func encode(a *arena.Arena, groups []*group, withSums bool) []byte {
	var digits [32]byte
	out := arena.AppendString(a, nil, "[")
	for i, g := range groups {
		if i > 0 {
			out = arena.AppendString(a, out, ",")
		}
		out = arena.AppendString(a, out, `{"key":"`)
		out = appendEscaped(a, out, g.key)
		out = arena.AppendString(a, out, `","count":`)
		out = arena.Append(a, out, strconv.AppendInt(digits[:0], int64(g.count), 10)...)
		if withSums {
			out = arena.AppendString(a, out, `,"sum":`)
			out = arena.Append(a, out, appendNumber(digits[:0], g.sum)...)
		}
		out = arena.AppendString(a, out, "}")
	}
	return arena.AppendString(a, out, "]\n")
}

// appendNumber uses an exponent only for very large and very small numbers.
func appendNumber(out []byte, f float64) []byte {
	format := byte('g')
	if abs := math.Abs(f); 1 <= abs && abs < 1e21 {
		format = 'f'
	}
	return strconv.AppendFloat(out, f, format, -1, 64)
}

// appendEscaped appends s, which is valid UTF-8, as the inside of a JSON string.
func appendEscaped(a *arena.Arena, out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	start := 0
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			out = arena.AppendString(a, out, s[start:i])
			out = arena.Append(a, out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xF])
			start = i + 1
		}
	}
	return arena.AppendString(a, out, s[start:])
}
