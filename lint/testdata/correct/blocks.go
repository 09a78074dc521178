package correct

import (
	"errors"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/tlsf"
)

func grown(h quarry.Allocator, n int) error {
	b, err := h.Alloc(8, 0)
	if err != nil {
		return err
	}
	defer func() { h.Free(b) }()
	for range n {
		bigger, err := h.Realloc(b, 2*len(b), 0)
		if err != nil {
			b[0] = 1
			return err
		}
		b = bigger
	}
	return nil
}

func retried(h quarry.Allocator, b []byte, evict func()) []byte {
	for {
		bigger, err := h.Realloc(b, 64, 0)
		if errors.Is(err, quarry.ErrLimit) {
			evict()
			continue
		} else if err != nil {
			return b
		}
		return bigger
	}
}

func expectedToFail(h quarry.Allocator, b []byte) {
	if _, err := h.Realloc(b, -1, 0); err == nil {
		print("no error")
	}
	h.Free(b)
}

func nilAfterFree(h quarry.Allocator, b []byte, early bool) int {
	n := len(b)
	if early {
		h.Free(b)
		n, b = cap(b), nil
	}
	h.Free(b)
	h.Free(b[:0:0])
	return n
}

func noBlock(h quarry.Allocator) {
	b, _ := h.Alloc(0, 0)
	h.Free(b)
	h.Free(b)
}

func eachOnce(h quarry.Allocator, late, early, blocks [][]byte, byID map[int][]byte, pick func() int) {
	for _, b := range late {
		defer h.Free(b)
	}
	for i := range early {
		h.Free(early[i])
	}
	for _, b := range byID {
		h.Free(b)
	}
	for len(blocks) > 0 {
		i, last := pick(), len(blocks)-1
		h.Free(blocks[i])
		blocks[i], blocks[last] = blocks[last], blocks[i]
		blocks = blocks[:last]
	}
}

type entry struct {
	data []byte
	next *entry
}

func list(h quarry.Allocator, e *entry) {
	for ; e != nil; e = e.next {
		h.Free(e.data)
	}
}

func replaced(h quarry.Allocator, e *entry, n int) {
	for range n {
		h.Free(e.data)
		e.data, _ = h.Alloc(8, 0)
		e.data[0] = 1
	}
}

func fullBlockAppended(h quarry.Allocator) []byte {
	b, _ := h.Alloc(8, 0)
	defer h.Free(b)
	return append(b, 0)
}

func otherHeap(g, h *tlsf.Heap) {
	b, _ := quarry.Budget(g, 64).Alloc(8, 0)
	h.Reset()
	b[0] = 1
}

type notAnAllocator struct{}

func (notAnAllocator) Free([]byte) {}

func unrelatedFree(b []byte) {
	notAnAllocator{}.Free(b)
	b[0] = 1
}

func pointerFree[T any](h quarry.Allocator) {
	quarry.New[T](h)
	quarry.New[struct {
		addr uintptr
		none [0]*int
	}](h)
	quarry.MakeSlice[[2]float64](h, 1, 1)
}

func expectsErrPointers(h quarry.Allocator) bool {
	_, err := quarry.New[string](h)
	return errors.Is(err, quarry.ErrPointers)
}

func sameClosureDeferredTwice(h quarry.Allocator, e, f *entry) {
	free := func(e *entry) { h.Free(e.data) }
	defer free(e)
	defer free(f)
}

func capacityZeroIsNoBlock(h quarry.Allocator, b []byte) {
	none := b[:0:0]
	h.Free(none)
	h.Free(none)
	h.Free(b)
}

func onTheLastOfAFewLaps(h quarry.Allocator, b, c []byte) {
	for i := 0; i < 2; i++ {
		if i > 0 {
			h.Free(b)
		}
	}
	for i := range 5 {
		if i > 3 {
			h.Free(c)
		}
		if i < 4 {
			c[0] = 1
		}
	}
}
