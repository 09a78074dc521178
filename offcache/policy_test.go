package offcache

import (
	"compress/gzip"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A match gives a cache and an exact LRU the same traffic, with values of one
// size. The LRU has room for as many entries as the cache holds when it is full.
type match struct {
	t                   *testing.T
	c                   *Cache
	lru                 exactLRU
	lap                 int // entries that fit
	buf                 []byte
	gets, hits, lruHits int
}

func newMatch(t *testing.T, limit int64, size int) *match {
	m := &match{t: t, c: open(t, limit), buf: make([]byte, size)}
	setRange(t, m.c, 0, 2*capacity(limit, size), size, 0)
	m.lap = int(m.c.Stats().Entries)
	m.lru = newLRU(int64(m.lap))
	m.c.Clear()
	return m
}

func (m *match) set(n int) {
	testkit.Check(m.t, m.c.Set(key(n), m.buf, 0))
	m.lru.request(n, 1)
}

func (m *match) get(n int) {
	_, hit := m.c.Get(m.buf[:0], key(n))
	m.count(hit, m.lru.byKey[n] != nil && m.lru.request(n, 1))
}

// request is get, but a miss sets the key.
func (m *match) request(n int) { m.count(request(m.t, m.c, m.buf, n, len(m.buf)), m.lru.request(n, 1)) }

func (m *match) count(hit, lruHit bool) {
	m.gets, m.hits, m.lruHits = m.gets+1, m.hits+b2i(hit), m.lruHits+b2i(lruHit)
}

// wantLead fails unless the cache's hits lead the LRU's by so many points, and starts a new count.
func (m *match) wantLead(points float64, traffic any) {
	m.t.Helper()
	ours, its := 100*float64(m.hits)/float64(m.gets), 100*float64(m.lruHits)/float64(m.gets)
	if m.t.Logf("%v: %.1f%% hits, and %.1f%% with LRU", traffic, ours, its); ours < its+points {
		m.t.Fail()
	}
	m.gets, m.hits, m.lruHits = 0, 0, 0
}

// readOnce writes keys for six laps, and reads each a percentage of a lap later.
func (m *match) readOnce(percent int, read func(int)) {
	for i := range 6 * m.lap {
		if m.set(i); i >= m.lap*percent/100 {
			read(i - m.lap*percent/100)
		}
	}
}

func TestKeysThatAreReadOnceWaitForIt(t *testing.T) {
	t.Parallel()
	for _, percent := range []int{5, 15, 30, 45, 60} {
		m := newMatch(t, scaled(4<<20), 1000)
		m.readOnce(percent, m.get)
		m.wantLead(-5, percent)
		m.c.Clear()
		m.lru = newLRU(int64(m.lap))
		m.readOnce(percent, m.request)
		m.wantLead(-5, percent)
	}
}

func TestProbationFollowsTheTraffic(t *testing.T) {
	t.Parallel()
	m, rng := newMatch(t, 2<<20, 900), rand.New(rand.NewPCG(1, 2))
	popular := func() { m.request(1<<30 + zipf(rng, 10*m.lap, 0.9)) }
	m.readOnce(20, func(n int) {
		m.get(n)
		popular()
	})
	m.wantLead(-3, "keys that are read once, among popular ones")
	for range 20 * m.lap {
		popular()
	}
	m.wantLead(2, "popular keys alone")
	if share := m.c.state.probation; share > 2*minProbation {
		t.Errorf("probation still has a share of %.2f", share)
	}
}

func TestPollingAnEvictedKeyCountsOnce(t *testing.T) {
	c, n := open(t, minLimit), 0
	for ; n == 0 || c.state.has(key(0)); n++ {
		setRange(t, c, n, n+1, 100, 0)
	}
	s := &c.state.shards[0]
	countRange(t, c, 0, n, 100)
	once := s.regret
	if countRange(t, c, 0, n, 100); once == 0 || s.regret != once {
		t.Errorf("the regret went from %d to %d", once, s.regret)
	}
}

func TestRealTraceHitsAsOftenAsWithLRU(t *testing.T) {
	t.Parallel()
	if light() {
		t.Skip("this needs a full run")
	}
	file, err := os.Open(data.Path(t, "cache-traces", "orm-busy.keys.gz"))
	testkit.Check(t, err)
	defer func() { testkit.Check(t, file.Close()) }()
	unzipped, err := gzip.NewReader(file)
	testkit.Check(t, err)
	trace, err := io.ReadAll(io.LimitReader(unzipped, 4*1_000_000))
	testkit.Check(t, err)
	m := newMatch(t, 1<<20, 200)
	for ; len(trace) > 0; trace = trace[4:] {
		m.request(int(binary.BigEndian.Uint32(trace) & (1<<31 - 1)))
	}
	m.wantLead(0, "orm-busy")
}
