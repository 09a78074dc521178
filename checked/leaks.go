package checked

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/plural"
)

// A Leak is the live blocks that were allocated from one call stack.
type Leak struct {
	Blocks int64
	Bytes  int64           // as requested, with no rounding, header or footer
	Stack  []runtime.Frame // innermost first, starting at the allocator's caller; at most 32 calls
}

// String gives the totals on one line, and then the stack.
func (l Leak) String() string {
	return fmt.Sprintf("%s in %s allocated at:\n%s",
		plural.Of(l.Bytes, "byte"), plural.Of(l.Blocks, "block"), callstack.Format(l.Stack))
}

// Leaks returns the checked blocks that are live, grouped by stack, most bytes
// first. They are leaks if everything should have been freed by now. With
// sampling, only the sampled blocks are counted, and nothing is scaled.
//
// It holds up other calls for a time proportional to the number of checked
// blocks, and works after the parent is closed.
func (a *Allocator) Leaks() []Leak {
	// Two sites can differ only in frames of this module, which are not printed.
	// So sites are merged by their printed text.
	byStack := make(map[string]Leak)
	for at, l := range a.liveBySite() {
		frames := at.Value().Frames()
		text := callstack.Format(frames)
		sum := byStack[text]
		byStack[text] = Leak{Blocks: sum.Blocks + l.Blocks, Bytes: sum.Bytes + l.Bytes, Stack: frames}
	}
	var leaks []Leak
	for _, text := range slices.Sorted(maps.Keys(byStack)) {
		leaks = append(leaks, byStack[text])
	}
	slices.SortStableFunc(leaks, func(x, y Leak) int { return cmp.Compare(y.Bytes, x.Bytes) })
	return leaks
}

func (a *Allocator) liveBySite() map[site]Leak {
	a.mu.Lock()
	defer a.mu.Unlock()
	live := make(map[site]Leak)
	for _, b := range a.table.blocks {
		if !b.isFreed() {
			l := live[b.allocated]
			l.Blocks++
			l.Bytes += int64(b.size)
			live[b.allocated] = l
		}
	}
	return live
}
