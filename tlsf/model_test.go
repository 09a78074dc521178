package tlsf

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/quarrytest"
)

var heaps = []struct {
	name string
	make func(testing.TB) *Heap
}{
	{"fixed", func(t testing.TB) *Heap { return fromOS(t, Options{Size: 4 << 20}) }},
	{"growing", func(t testing.TB) *Heap { return fromOS(t, Options{MaxSize: 8 << 20}) }},
	{"outgrown", func(t testing.TB) *Heap { return fromOS(t, Options{Size: 1000, MaxSize: 150_001}) }},
	{"tight", func(t testing.TB) *Heap { return over(t, 20_000) }},
	{"one block", func(t testing.TB) *Heap { return over(t, 48) }},
	{"regions", func(t testing.TB) *Heap {
		h := fromOS(t, Options{Size: 4096, MaxSize: 100_000})
		mem := dirty(60_000)
		for _, r := range [][]byte{mem[20_001:40_000], mem[:20_001], mem[40_000:], dirty(100), dirty(300_000)} {
			testkit.Check(t, h.AddRegion(r))
		}
		return h
	}},
}

func TestConformance(t *testing.T) {
	for _, kind := range heaps {
		t.Run(kind.name, func(t *testing.T) { testkit.Check(t, quarrytest.TestAllocator(kind.make(t))) })
	}
}

// strict adds the promises that are this package's own to what the model checks.
type strict struct{ *Heap }

func (s strict) AllocUninit(size, align int) ([]byte, error) {
	largest, held := s.LargestFree(), s.held
	b, err := s.Heap.AllocUninit(size, align)
	if size > 0 && align == 0 {
		if size <= largest && (err != nil || s.held != held) || size > largest && err == nil && s.own == nil {
			panic(fmt.Sprintf("LargestFree was %d, but the error is %v", largest, err))
		}
	}
	if errors.Is(err, quarry.ErrLimit) && s.blocks == 0 {
		panic("ErrLimit with nothing to free")
	}
	return b, err
}

func (s strict) Realloc(b []byte, size, align int) ([]byte, error) {
	shrinks := 0 < size && size <= cap(b) && align == 0
	resized, err := s.Heap.Realloc(b, size, align)
	if shrinks && (err != nil || addressOf(resized) != addressOf(b)) {
		panic("did not shrink in place")
	}
	if errors.Is(err, quarry.ErrLimit) && s.blocks == min(cap(b), 1) {
		panic("ErrLimit with nothing else to free")
	}
	return resized, err
}

// Verify also demands that no tag is left outside a header, which is what makes
// a stale or interior address fail the checks of Free.
func (s strict) Verify() error {
	if err := s.Heap.Verify(); err != nil || s.held > 1<<20 {
		return err
	}
	for b := range s.Blocks() {
		r := s.regionOf(addressOf(b.Bytes))
		for p := r.offsetOf(b.Bytes) + granule; p < r.offsetOf(b.Bytes)+offset(len(b.Bytes)); p += granule {
			// The model's noise holds about one tag in 8,000 by chance. But it has
			// no zero byte, so never with a size that fits in the region.
			if word := *r.header(p) &^ (freeBit | prevFreeBit); word^r.tag <= uint64(r.end) {
				return fmt.Errorf("stale header %#x at %#x", word, p)
			}
		}
	}
	return nil
}

func FuzzHeap(f *testing.F) {
	for kind := range heaps {
		for seed := range uint64(3) {
			f.Add(uint8(kind), model.Script(seed, 40<<(3*seed)))
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, ops []byte) {
		h := heaps[int(kind)%len(heaps)].make(t)
		testkit.Check(t, model.Run(strict{h}, ops))
		n := 0
		for range h.Blocks() {
			n++
		}
		if n != len(h.regions) {
			t.Errorf("%d blocks are left in %d regions", n, len(h.regions))
		}
	})
}

// Nothing but the heap refers to these regions.
func TestRegionsOnTheGoHeapSurviveTheGC(t *testing.T) {
	h := over(t, 50_000)
	for seed := range uint64(5) {
		testkit.Check(t, h.AddRegion(dirty(50_000)))
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.GC()
			for range 10 {
				clear(dirty(50_000))
			}
		}()
		testkit.Check(t, model.Run(h, model.Script(seed, 500)))
		<-done
		testkit.Check(t, h.Verify())
	}
}

func TestABlockOutlivesItsDroppedHeap(t *testing.T) {
	mapped, err := New(Options{Size: 50_000})
	testkit.Check(t, err)
	for _, b := range [][]byte{alloc(t, mapped, 4, 0), alloc(t, over(t, 50_000), 4, 0)} {
		copy(b, "kept")
		runtime.GC()
		runtime.GC()
		clear(dirty(50_000))
		if string(b) != "kept" {
			t.Errorf("the block holds %q", b)
		}
	}
}
