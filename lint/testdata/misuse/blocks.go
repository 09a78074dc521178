package misuse

import (
	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arrowalloc"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

func throughInterface(h quarry.Allocator) {
	b, _ := h.Alloc(8, 0)
	tail := b[4:]
	h.Free(b[:0])
	tail[0] = 1 // want `^tail is used after the Free on line \d+; move the Free after the last use, or copy it out first$`
}

func onConcreteHeap(h *offheap.Heap, b []byte) {
	h.Free(b)
	copy(b, "x") // want `b is used after the Free`
}

func throughTypeParameter[A quarry.Allocator](h A, b []byte) {
	h.Free(b)
	b[0] = 1 // want `b is used after the Free`
}

type counting struct{ quarry.Allocator }

func (c counting) Free(b []byte) { c.Allocator.Free(b) }

func throughOwnAllocator(h counting, b []byte) {
	h.Free(b)
	b[0] = 1 // want `b is used after the Free`
}

func typed(h *tlsf.Heap) {
	p, _ := quarry.New[int](h)
	s, _ := quarry.MakeSlice[int](h, 1, 1)
	text, _ := quarry.NewString(h, "x")
	quarry.Free(h, p)
	quarry.FreeSlice(h, s)
	quarry.FreeString(h, text)
	*p = 1            // want `p is used after the Free `
	s[0] = 1          // want `s is used after the FreeSlice`
	print(text + "y") // want `text is used after the FreeString`
}

func afterRealloc(h quarry.Allocator, b []byte) {
	bigger, err := h.Realloc(b, 64, 0)
	if err != nil {
		h.Free(b)
		return
	}
	bigger[0] = b[0] // want `^b is used after the Realloc on line \d+; use the slice that Realloc returned$`
}

func afterHeapReset(h *tlsf.Heap) {
	b, _ := h.Alloc(8, 0)
	h.Reset()
	b[0] = 1 // want `b is used after the Reset`
}

func afterParentClose(h *offheap.Heap) {
	b, _ := quarry.Budget(quarry.Budget(h, 128), 64).Alloc(8, 0)
	h.Close()
	b[0] = 1 // want `b is used after the Close`
}

func throughChecked(h *tlsf.Heap) {
	b, _ := checked.Wrap(h, checked.Options{}).Alloc(8, 0)
	h.Close()
	b[0] = 1 // want `b is used after the Close`
}

func throughArrow(h *arrowalloc.Allocator) {
	b := h.Allocate(8)
	bigger := h.Reallocate(16, b)
	h.Free(bigger)
	b[0] = 1      // want `use the slice that Reallocate returned`
	bigger[0] = 1 // want `bigger is used after the Free`
}

func heapInArena(a *arena.Arena) {
	h, _ := tlsf.Over(arena.MakeSlice[byte](a, 1<<16, 1<<16))
	b, _ := h.Alloc(8, 0)
	a.Reset()
	b[0] = 1 // want `b is used after the Reset`
}

func freedTwice(h quarry.Allocator) {
	b, _ := h.Alloc(8, 0)
	h.Free(b)
	h.Free(b) // want `^b is freed twice, first by the Free on line \d+; remove one Free, or set it to nil after the first$`
}

func freedAndDeferred(h quarry.Allocator, failed bool) {
	p, _ := quarry.New[int](h)
	defer quarry.Free(h, p) // want `p is freed twice`
	if failed {
		quarry.Free(h, p)
	}
}

func freedInLoop(h quarry.Allocator, b []byte, n int) {
	for range n {
		h.Free(b) // want `b is freed twice`
	}
}

func (p *parser) fieldFreedTwice(h quarry.Allocator) {
	h.Free(p.buf)
	h.Free(p.buf) // want `p.buf is freed twice`
}

func deferredFreeOfOldBlock(h quarry.Allocator) {
	b, _ := h.Alloc(8, 0)
	defer h.Free(b) // want `b is freed twice, first by the Realloc on line \d+; free only the slice that Realloc returned`
	b, _ = h.Realloc(b, 64, 0)
	b[0] = 1
}

func putTwice() {
	a := pool.Get()
	pool.Put(a)
	pool.Put(a) // want `^a is put back twice, first by the Put on line \d+; remove one Put$`
}

type record struct {
	id   int
	rows [2]struct{ label string }
}

func withPointers[T any](h quarry.Allocator) {
	quarry.New[record](h)              // want `^record holds a Go pointer in rows\[0\].label, so quarry.New always fails with ErrPointers; use arena.New, or store a quarry.Ref or an index instead$`
	quarry.MakeSlice[*int](h, 1, 1)    // want `^\*int holds a Go pointer, so quarry.MakeSlice always fails`
	quarry.New[[]T](h)                 // want `\[\]T holds a Go pointer`
	_, err := quarry.New[[1]func()](h) // want `holds a Go pointer in \[0\]`
	print(err)
}

func localsBlocksAreItsHeaps(h *offheap.Heap) {
	l := h.Local()
	b, _ := l.Alloc(8, 0)
	l.Flush()
	_ = h.Close()
	b[0] = 1 // want `b is used after the Close`
}
