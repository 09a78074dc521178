package offcache

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"time"
)

// Times are nanoseconds since start. It is read before any synctest bubble
// exists, so it has a monotonic reading. In a bubble it is the year 2000, and
// times are negative.
var start = time.Now()

func clock() int64 { return int64(time.Since(start)) }

const (
	never = math.MaxInt64 // the expiry for a ttl of 0
	past  = math.MinInt64 // the expiry for a negative ttl
)

func expiryAfter(ttl time.Duration) int64 {
	switch {
	case ttl == 0:
		return never
	case ttl < 0:
		return past
	}
	now := clock()
	return now + min(int64(ttl), never-max(now, 0))
}

// timeLeft returns the ttl of an entry that was live a moment ago: 0 if it never
// expires, and otherwise at least a nanosecond.
func timeLeft(expiry int64) time.Duration {
	if expiry == never {
		return 0
	}
	return time.Duration(min(uint64(expiry-min(clock(), expiry-1)), math.MaxInt64))
}

func (e *entry) expired() bool { return e.expiry != never && e.expiry <= clock() }

// noteExpiry makes sure that a segment is due for a sweep by the given time.
func (c *cache) noteExpiry(id segmentID, expiry int64) {
	if expiry < c.segments[id].due {
		c.mu.Lock()
		c.setDue(id, expiry)
		c.mu.Unlock()
	}
}

// anyDue returns a random segment that is due for a sweep, or 0. The earliest
// would not do, as thousands in a row may have next to nothing expired. It needs mu.
func (c *cache) anyDue() segmentID {
	ids := c.due.ids
	if len(ids) == 0 {
		return 0
	}
	now := clock()
	if c.segments[ids[0]].due > now {
		return 0
	}
	i := rand.IntN(len(ids))
	for c.segments[ids[i]].due > now {
		i = (i - 1) / 2 // its parent in the heap
	}
	return ids[i]
}

// sweep removes the expired entries of a segment. It is due again no later than
// when expiry takes it to dirtyLevel or, if it is there, to tidyLevel, and no
// sooner than half way to that time. So an entry is in only a few sweeps.
func (c *cache) sweep(s *shard, id segmentID) {
	// The entries yet to expire, grouped by the magnitude of the time they have left.
	var groups [65]struct {
		bytes    int
		earliest int64
	}
	seg, now := &c.segments[id], clock()
	var e cursor
	for a, left := seg.front, seg.bytes; left > 0; a, left = c.mem.Skip(a, e.size()), left-e.size() {
		switch c.load(&e.entry, a); {
		case e.dead || e.expiry == never:
		case e.expiry <= now:
			c.locate(s, &e, a)
			if freed := c.remove(s, &e); freed {
				return
			}
		default:
			g := &groups[bits.Len64(uint64(e.expiry-now))]
			if g.bytes == 0 || e.expiry < g.earliest {
				g.earliest = e.expiry
			}
			g.bytes += e.size()
		}
	}
	level := dirtyLevel
	if seg.level >= dirtyLevel {
		level = tidyLevel
	}
	due, lacking := int64(never), max(int(seg.blocks)*(c.blockSize/8)*level-seg.dead, 1)
	for i := 0; i < len(groups) && lacking > 0; i++ {
		if g := groups[i]; g.bytes > 0 {
			due, lacking = g.earliest, lacking-g.bytes
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setDue(id, due)
}
