package offheap

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/plural"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
)

func alignOrDefault(align int) int {
	if align == 0 {
		return 16
	}
	return align
}

func (h *Heap) checkMade() {
	if h.core == nil {
		panic("offheap: a Heap must be made by offheap.New")
	}
}

func (h *Heap) checkRequest(size, align int) error {
	switch h.checkMade(); {
	case h.closed.Load():
		return quarry.ErrClosed
	case align < 0 || align&(align-1) != 0:
		return fmt.Errorf("%w: alignment %d is not a power of two", quarry.ErrSize, align)
	case size < 0 || size > mem.MaxSize-alignOrDefault(align):
		return fmt.Errorf("%w: %d bytes at alignment %d", quarry.ErrSize, size, alignOrDefault(align))
	}
	return nil
}

// checkLimit turns a user's limit into the page heap's.
func checkLimit(limit int64) (int64, error) {
	switch {
	case limit < 0:
		return 0, fmt.Errorf("%w: negative limit %d", quarry.ErrSize, limit)
	case limit == 0:
		return pageheap.NoLimit, nil
	}
	return limit, nil
}

// refuse counts the error with which a call is about to fail.
func (h *Heap) refuse(err error) error {
	if errors.Is(err, quarry.ErrLimit) {
		h.refusals.Add(1)
	}
	runtime.KeepAlive(h)
	return err
}

func errRacingFrees(a mem.Addr) error {
	return fmt.Errorf("offheap: double free: two goroutines freed %#x at once", a)
}

// misuse says why no live block starts at a. The program is about to panic, so
// it can afford to lock the whole heap for an exact answer.
func (h *Heap) misuse(op string, a mem.Addr) error {
	defer runtime.KeepAlive(h)
	if h.closed.Load() {
		return fmt.Errorf("offheap: %s: %w", op, quarry.ErrClosed)
	}
	defer h.lockShards()()
	freed := "use after free"
	switch op {
	case "Free":
		freed = "double free"
	case "UsableSize": // a wrapper such as Budget calls it in its own Free
		freed = "double free or use after free"
	}
	start, known := h.pages.Find(a)
	if start != 0 && h.pages.Size(start) == 0 && h.pages.Contains(a) { // a span, and not one block
		index, _ := divide(pageheap.EntryOf(a), a)
		start = start.Plus(int(index) * sizeOf(classOf(keyAt(a))))
		if _, class := h.smallAt(start); class == 0 {
			start = 0
		}
	}
	switch {
	case !known:
		return fmt.Errorf("offheap: %s of foreign memory: %#x is not in this heap, "+
			"or is a %s of memory that the heap has returned to the system", op, a, freed)
	case start == 0:
		return fmt.Errorf("offheap: %s of %#x: %s: the memory is free", op, a, freed)
	case start == a:
		return fmt.Errorf("offheap: %s of %#x: %s: the memory was handed out again during the call", op, a, freed)
	}
	return fmt.Errorf("offheap: %s of %#x: interior slice, %s into the live block at %#x",
		op, a, plural.Of(int(a-start), "byte"), start)
}
