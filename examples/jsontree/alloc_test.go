//go:build !quarrycheck

package main

import (
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
)

func TestNoHeapAllocationOnceWarm(t *testing.T) {
	data := []byte("[" + strings.Repeat(sample+",", 100) + `"` + strings.Repeat(`long\n`, 1000) + `"]`)
	for _, untraced := range []bool{false, true} {
		a := arena.NewArenaWith(arena.Options{Untraced: untraced})
		parse := func() {
			if _, err := Parse(a, data); err != nil {
				t.Fatal(err)
			}
			a.Reset()
		}
		parse()
		if allocs := testing.AllocsPerRun(10, parse); allocs != 0 {
			t.Errorf("untraced %v: %v heap allocations", untraced, allocs)
		}
	}
}
