package offcache

import (
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/internal/goruntime"
)

// A spreadLock is a read-write lock whose readers can spread out over lanes, one
// for each few CPUs. Readers of one RWMutex all write its cache line, so two CPUs
// that read a hot key would be no faster than one. The next writer has to wait for
// every lane, so readers spread only after many reads, and a writer ends it. This
// is the scheme of BRAVO (Dice and Kogan, USENIX ATC 2019).
type spreadLock struct {
	common sync.RWMutex
	_      [8]byte     // to the end of a shard's first cache line
	lanes  *lanes      // other shards may have the same
	spread atomic.Bool // set with common held for reading, and cleared with it held for writing
}

type lanes struct {
	// Go checks a pointer for nil by reading its first byte, so no lane may lie there.
	_   [cacheLine]byte
	all [8]lane
}

// maxLanes is the most sets of lanes in a cache, which keeps an empty one small.
const maxLanes = 8

// A lane is a cache line for the readers on some CPUs, and their counts of Gets.
type lane struct {
	mu           sync.RWMutex
	hits, misses atomic.Int64
	_            [24]byte
}

// spreadEvery is how many Gets of a lane share the cost to a writer of one spreading.
const spreadEvery = 1024

// lane returns the lane of the caller's CPU. Any other would be as safe to use.
func (l *spreadLock) lane() *lane {
	return &l.lanes.all[uint(goruntime.Processor())%uint(len(l.lanes.all))]
}

// RLock locks l for reading, and returns the mutex to call RUnlock on.
func (l *spreadLock) RLock(lane *lane) *sync.RWMutex {
	// It only tries the lane, so as not to wait for the writer of another shard.
	if l.spread.Load() && lane.mu.TryRLock() {
		if l.spread.Load() {
			return &lane.mu // a writer that clears spread will wait for this lane
		}
		lane.mu.RUnlock()
	}
	l.common.RLock()
	return &l.common
}

func (l *spreadLock) Lock() {
	l.common.Lock()
	if l.spread.Load() {
		l.spread.Store(false)
		for i := range l.lanes.all {
			l.lanes.all[i].mu.Lock()
			l.lanes.all[i].mu.Unlock() //nolint:staticcheck // it only waits for the lane's readers
		}
	}
}

func (l *spreadLock) Unlock() { l.common.Unlock() }

// countGet counts a Get that has let go of l, and now and then spreads the readers.
func (l *spreadLock) countGet(lane *lane, hit bool) {
	count := &lane.misses
	if hit {
		count = &lane.hits
	}
	if count.Add(1)%spreadEvery == 0 && !l.spread.Load() && l.common.TryRLock() {
		l.spread.Store(true)
		l.common.RUnlock()
	}
}
