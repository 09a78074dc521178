package arrowalloc_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arrowalloc"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/tlsf"
)

// setup returns an Allocator over dirty memory, and the heap, which must end empty.
func setup(t *testing.T) (*arrowalloc.Allocator, *tlsf.Heap) {
	heap, err := tlsf.Over(bytes.Repeat([]byte{0xEE}, 1<<20))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(heap.Verify(), heap.Close()); err != nil {
			t.Error(err)
		}
	})
	return arrowalloc.New(heap), heap
}

// check wants b aligned, of the given size, with kept ones and then zeros.
func check(t *testing.T, b []byte, size, kept int) {
	t.Helper()
	want := append(bytes.Repeat([]byte{1}, kept), make([]byte, size-kept)...)
	if b == nil || cap(b) != size || !bytes.Equal(b, want) {
		t.Fatalf("got %v of capacity %d, want %v", b, cap(b), want)
	}
	if addr := reflect.ValueOf(b).Pointer(); size > 0 && addr%64 != 0 {
		t.Fatalf("%d bytes at %#x", size, addr)
	}
}

func TestEveryResizeIsAlignedKeptAndZeroed(t *testing.T) {
	mem, heap := setup(t)
	sizes := []int{0, 1, 63, 64, 65, 128, 1000, 4096}
	for _, from := range sizes {
		for _, to := range sizes {
			for _, length := range []int{0, from / 2, from} {
				b := mem.Allocate(from)
				check(t, b, from, 0)
				copy(b, bytes.Repeat([]byte{1}, from))
				b = mem.Reallocate(to, b[:length])
				check(t, b, to, min(length, to))
				if got := heap.UsableSize(b); got < (to+63)&^63 {
					t.Fatalf("%d bytes are padded only to %d", to, got)
				}
				mem.Free(b)
			}
		}
	}
}

func TestNilBuffers(t *testing.T) {
	mem, _ := setup(t)
	mem.Free(nil)
	check(t, mem.Reallocate(0, nil), 0, 0)
	b := mem.Reallocate(10, nil)
	check(t, b, 10, 0)
	mem.Free(b)
}

// A lock left held would hang the call after each panic.
func TestPanicsLeaveTheAllocatorAndTheBufferUsable(t *testing.T) {
	mem, _ := setup(t)
	big, b := mem.Allocate(600<<10), mem.Allocate(2)
	b[0] = 1
	for size, want := range map[int]error{
		600 << 10:        quarry.ErrLimit,
		2 << 20:          quarry.ErrSize,
		-1:               quarry.ErrSize,
		math.MaxInt:      quarry.ErrSize,
		math.MaxInt - 64: quarry.ErrSize,
	} {
		for _, f := range []func(){func() { mem.Allocate(size) }, func() { mem.Reallocate(size, b) }} {
			if err, _ := testkit.Recovered(f).(error); !errors.Is(err, want) {
				t.Errorf("size %d: got %v, want %v", size, err, want)
			}
		}
	}
	check(t, b, 2, 1)
	mem.Free(big)
	mem.Free(b)
	for name, f := range map[string]func(){
		"double Free":        func() { mem.Free(b) },
		"foreign Reallocate": func() { mem.Reallocate(1, make([]byte, 64)) },
		"New(nil)":           func() { arrowalloc.New(nil) },
	} {
		if testkit.Recovered(f) == nil {
			t.Errorf("%s did not panic", name)
		}
	}
	mem.Free(mem.Allocate(600 << 10))
}

func TestGoroutinesShareASingleGoroutineHeap(t *testing.T) {
	mem, _ := setup(t)
	var wg sync.WaitGroup
	for w := range byte(16) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(1, uint64(w)))
			stamp := bytes.Repeat([]byte{w + 1}, 512)
			for range 500 {
				b := mem.Allocate(rng.IntN(len(stamp)))
				n := copy(b, stamp)
				runtime.Gosched()
				b = mem.Reallocate(n+rng.IntN(512), b)
				if !bytes.Equal(b[:n], stamp[:n]) {
					t.Error("a buffer was overwritten")
				}
				mem.Free(b)
			}
		})
	}
	wg.Wait()
}

func TestShrinkingDoesNotPanicWhenMemoryIsFull(t *testing.T) {
	heap, err := tlsf.Over(make([]byte, 4096))
	if err != nil {
		t.Fatal(err)
	}
	mem := arrowalloc.New(quarry.Budget(heap, 1<<20))
	b := mem.Allocate(3000)
	copy(b, bytes.Repeat([]byte{7}, len(b)))
	for _, size := range []int{3000, 2999, 2048, 2000} {
		b = mem.Reallocate(size, b[:10])
		if want := append(bytes.Repeat([]byte{7}, 10), make([]byte, size-10)...); !bytes.Equal(b, want) || cap(b) != size {
			t.Errorf("got len %d and cap %d, starting %v; want 10 bytes kept of %d", len(b), cap(b), b[:12], size)
		}
	}
	mem.Free(b)
	if err := heap.Close(); err != nil {
		t.Error(err)
	}
}
