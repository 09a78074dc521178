package ledger

import (
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// striped returns a ledger that has n stripes, as after a collision with
// GOMAXPROCS at n.
func striped(limit int64, n int) *Ledger {
	l, all := New(limit), make([]apart, n)
	l.close(&l.only)
	l.stripes.Store(&all)
	return l
}

func TestOneGoroutineGetsExactTotalsPeakAndRefusals(t *testing.T) {
	for _, limit := range []int64{0, 100, 50_000, 1 << 20, 1 << 40, math.MaxInt64} {
		rng, l := rand.New(rand.NewPCG(1, uint64(limit))), New(limit)
		var live []int64
		var sum, peak int64
		for step := range 40_000 {
			if growing := step/10_000%2 == 0; len(live) > 0 && (rng.IntN(8) == 0) == growing {
				n := live[len(live)-1]
				if !l.MayHold(n) {
					t.Fatalf("limit %d: a live block of %d is disowned", limit, n)
				}
				l.Refund(n, 1)
				live, sum = live[:len(live)-1], sum-n
			} else {
				n := rng.Int64N(1 << []int{3, 3, 3, 10, 18, 34}[rng.IntN(1+step%2*5)])
				if got := l.Charge(n, 1); got != (n <= limit-sum) {
					t.Fatalf("limit %d: charging %d on top of %d gave %t", limit, n, sum, got)
				} else if got {
					l.NotePeak()
					live, sum, peak = append(live, n), sum+n, max(peak, sum+n)
				}
			}
			if l.MayHold(sum + 1) {
				t.Fatalf("limit %d: a block above the total of %d is accepted", limit, sum)
			}
			if step%7919 == 0 {
				if b, n, p := l.Totals(); b != sum || n != int64(len(live)) || p != peak {
					t.Fatalf("limit %d: got %d, %d, %d; want %d, %d, %d", limit, b, n, p, sum, len(live), peak)
				}
			}
		}
		if l.stripes.Load() != nil {
			t.Errorf("limit %d: one goroutine made the ledger spread", limit)
		}
	}
}

func TestACollisionSpreadsTheLedgerAndKeepsItsTotals(t *testing.T) {
	l := New(1 << 20)
	l.Charge(100, 1)
	l.change(&l.only, 50, 1) // as after a lost compare-and-swap
	l.change(&l.only, 25, 1) // a goroutine that had picked its stripe already
	if l.stripes.Load() == nil || l.only.load() != closed {
		t.Fatal("the first stripe is still in use")
	}
	l.Refund(100, 1)
	if bytes, blocks, _ := l.Totals(); bytes != 75 || blocks != 2 {
		t.Errorf("got %d bytes in %d blocks", bytes, blocks)
	}
}

// With room for all goroutines none may ever be refused, wherever the credit
// lies. With room for fewer, no more than that may ever hold a charge.
func TestTheLimitIsExactAmongGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	const goroutines, size = 8, 1000
	for _, room := range []int64{3, goroutines} {
		for _, l := range []*Ledger{New(room * size), striped(room*size, 8), striped(room*size, 2)} {
			var holders atomic.Int64
			var wg sync.WaitGroup
			for range goroutines {
				wg.Go(func() {
					for i := range 5000 {
						if !l.Charge(size, 1) {
							if room == goroutines {
								t.Error("refused with room to spare")
								return
							}
							continue
						}
						l.NotePeak()
						if n := holders.Add(1); n > room {
							t.Errorf("%d charges in room for %d", n, room)
						}
						if i%64 == 0 {
							if bytes, blocks, _ := l.Totals(); bytes != blocks*size || blocks < 1 {
								t.Errorf("%d bytes in %d blocks", bytes, blocks)
							}
							runtime.Gosched()
						}
						holders.Add(-1)
						l.Refund(size, 1)
					}
				})
			}
			wg.Wait()
			if bytes, blocks, peak := l.Totals(); bytes != 0 || blocks != 0 || peak < size || peak > room*size {
				t.Errorf("room for %d: ended with %d bytes, %d blocks and a peak of %d", room, bytes, blocks, peak)
			}
		}
	}
}

func TestAStripedPeakIsHighByABoundedAmount(t *testing.T) {
	const stripes, total = 4, 10_000 * 500
	l := striped(math.MaxInt64, stripes)
	for range 3 {
		for range 10_000 {
			l.Charge(500, 1)
			l.NotePeak()
		}
		for range 10_000 {
			l.Refund(500, 1)
		}
	}
	if _, _, peak := l.Totals(); peak < total || peak > total+stripes*MaxCredit {
		t.Errorf("the peak is %d, for a true one of %d", peak, total)
	}
}

// This is what lets a ledger scale: steady traffic shares no written memory.
func TestSteadyTrafficTakesNoLock(t *testing.T) {
	for _, l := range []*Ledger{New(1 << 20), striped(1<<20, 1)} {
		l.Charge(100, 1)
		l.mu.Lock() // a call that wants it hangs the test
		for range 1000 {
			if !l.Charge(4096, 1) {
				t.Fatal("refused")
			}
			l.Refund(4096, 1)
		}
		l.mu.Unlock()
	}
}
