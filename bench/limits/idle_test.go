package limits

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
)

// burst allocates 24 MiB of small blocks and frees them, which leaves idle memory.
func burst(t *testing.T, h *offheap.Heap) {
	for _, block := range fill(t, h, 24*mib) {
		h.Free(block)
	}
	if m := h.Metrics(); m.Idle == 0 || m.Cached == 0 {
		t.Fatalf("there is nothing to give back: %+v", m)
	}
}

func TestAHeapWithIdleMemoryHasNoGoroutine(t *testing.T) {
	others := goleak.IgnoreCurrent()
	h, err := offheap.New(offheap.Options{})
	testkit.Check(t, err)
	burst(t, h)
	goleak.VerifyNone(t, others)
	testkit.Check(t, h.Close())
	goleak.VerifyNone(t, others)
}

// Package offheap tests the same on a fake clock.
func TestAnUnusedHeapGivesItsMemoryBackOnTheRealClock(t *testing.T) {
	if *testkit.Soak < 30*time.Second {
		t.Skip("needs -soak 30s")
	}
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	h := open(t, 0)
	burst(t, h)
	time.Sleep(30 * time.Second)
	if s := h.Stats(); s.Held != 0 {
		t.Errorf("got %+v", s)
	}
}
