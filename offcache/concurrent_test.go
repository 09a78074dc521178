package offcache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A history numbers the changes to one key. A Get must not see a version older
// than the last that was finished before it began.
type history struct {
	writer   sync.Mutex
	finished atomic.Uint32
}

// A crowd is many goroutines that change and read the same keys.
type crowd struct {
	t        *testing.T
	c        *Cache
	keys     []history
	mayFail  error // what a Set may give, if anything
	hits     atomic.Int64
	closeNow func() // called once in the middle, if not nil
}

// stamped appends a value that tells its key, version and length.
func stamped(dst []byte, n int, version uint32, size int) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, version)
	return append(dst, value(n*131+int(version)*7+size, size)...)
}

func (w *crowd) size(rng *rand.Rand) int {
	switch g := &w.c.state.geometry; {
	case rng.IntN(200) == 0:
		return rng.IntN(int(g.limit/4) - 4)
	case rng.IntN(20) == 0:
		return rng.IntN(3 * g.blockSize)
	}
	return 16 * (1 + rng.IntN(8)) // few sizes, so that some are overwritten in place
}

func (w *crowd) change(rng *rand.Rand, n int, buf []byte) {
	h := &w.keys[n]
	h.writer.Lock()
	defer h.writer.Unlock()
	defer h.finished.Add(1)
	if rng.IntN(6) == 0 {
		w.c.Delete(key(n))
		return
	}
	ttl := []time.Duration{0, 0, time.Hour, time.Millisecond}[rng.IntN(4)]
	last := h.finished.Load()
	next := stamped(buf, n, last+1, w.size(rng))
	var err error
	if rng.IntN(4) == 0 {
		err = w.c.Update(key(n), func(old []byte, _ time.Duration, found bool) ([]byte, time.Duration, bool) {
			if found {
				w.saw(n, old, last)
			}
			return next, ttl, true
		})
	} else {
		err = w.c.Set(key(n), next, ttl)
	}
	if err != nil && !errors.Is(err, w.mayFail) {
		w.t.Error(err)
	}
}

func (w *crowd) read(n int, buf []byte) []byte {
	least := w.keys[n].finished.Load()
	got, ok := w.c.Get(buf, key(n))
	if !ok {
		return buf
	}
	w.hits.Add(1)
	w.saw(n, got, least)
	return got[:0]
}

func (w *crowd) scan() {
	seen := map[string]bool{}
	for e := range w.c.All() {
		if w.saw(keyNumber(e.Key), e.Value, 0); seen[e.Key] {
			w.t.Errorf("%s was yielded twice", e.Key)
		}
		seen[e.Key] = true
		w.c.TTL(e.Key)
	}
}

// saw checks a value of key n, which must be of no version below least.
func (w *crowd) saw(n int, got []byte, least uint32) {
	version := binary.LittleEndian.Uint32(got)
	if version < least || !bytes.Equal(got, stamped(nil, n, version, len(got)-4)) {
		w.t.Errorf("key %d: got %d bytes of version %d, after version %d", n, len(got), version, least)
	}
}

func (w *crowd) run(seed uint64, goroutines, steps int) {
	var wg sync.WaitGroup
	for i := range goroutines {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, uint64(i)))
			var buf []byte
			for step := 0; step < steps && !w.t.Failed(); step++ {
				switch n, op := rng.IntN(1+rng.IntN(len(w.keys))), rng.IntN(1000); {
				case i == 0 && step == steps/2 && w.closeNow != nil:
					w.closeNow()
				case op < 500:
					buf = w.read(n, buf)
				case op < 990:
					w.change(rng, n, buf)
				case op == 990 && i%8 == 0:
					w.scan()
				case op < 999:
					if st := w.c.Stats(); st.Held > w.c.state.limit {
						w.t.Errorf("got %+v", st)
					}
					runtime.Gosched()
				case i == 1:
					runtime.GC()
				case i%16 == 2:
					w.c.Clear()
				}
			}
		})
	}
	wg.Wait()
}

func TestManyGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8)))
	steps := 1500
	if light() {
		steps = 400
	}
	for seed := range testkit.Seeds(t, 1) {
		for _, mode := range []string{"tiny", "sharded", "cramped", "refusing"} {
			t.Run(fmt.Sprintf("seed=%d,%s", seed, mode), func(t *testing.T) {
				var sys testSystem
				w, g := crowd{t: t, keys: make([]history, 4000)}, plan(1<<20)
				switch rng := rand.New(rand.NewPCG(seed, 0)); mode {
				case "tiny":
					g = plan(minLimit)
				case "cramped":
					g.reserve, g.segmentCount = 1, 24
				case "refusing":
					w.mayFail, sys.refuse = errRefused, func() bool { return rng.IntN(4) > 0 }
				}
				w.c = sys.open(t, g)
				w.run(seed, 48, steps)
				if st := w.c.Stats(); st.Hits != w.hits.Load() || st.Hits == 0 || st.Evictions == 0 {
					t.Errorf("got %+v after %d hits", st, w.hits.Load())
				}
			})
		}
	}
}

func TestCloseDuringUse(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8)))
	for seed := range uint64(10) {
		var sys testSystem
		w := crowd{t: t, c: sys.open(t, plan(512<<10)), keys: make([]history, 200), mayFail: quarry.ErrClosed}
		w.closeNow = func() {
			err := w.c.Close()
			if _, hit := w.c.Get(nil, key(0)); err != nil || hit || !errors.Is(w.c.Set(key(0), nil, 0), quarry.ErrClosed) {
				t.Errorf("Close gave %v, or the cache still works", err)
			}
		}
		if w.run(seed, 8, 500); sys.mapped != 0 {
			t.Fatalf("%d bytes are mapped after Close", sys.mapped)
		}
	}
}

func TestSmallSetsDoNotStarveLargeOnes(t *testing.T) {
	const limit = 1 << 20
	c := open(t, limit)
	var small, large sync.WaitGroup
	var done atomic.Bool
	for i := range 4 {
		small.Go(func() {
			for n := 100 + i; !done.Load(); n += 4 {
				if err := c.Set(key(n), value(n, 3000), 0); err != nil {
					t.Error(err)
				}
				runtime.Gosched() // WebAssembly has no preemption
			}
		})
		// Between them these need more than the cache has, so they must take turns.
		large.Go(func() {
			for range 50 {
				if err := c.Set(string(value(i, limit/4)), value(i, limit/4), 0); err != nil {
					t.Error(err)
				}
			}
		})
	}
	large.Wait()
	done.Store(true)
	small.Wait()
}
