package lru

import (
	"sync"
	"sync/atomic"
)

const pageSlots = 512

// A shard is a hash table whose entries are also a list in order of use.
type shard struct {
	// These are written under the lock, and may be read without it.
	entries, bytes atomic.Int64

	mu             sync.Mutex
	pages          []*[pageSlots]*entry // by id; paged so that growth leaves no garbage
	lastID         id                   // the highest ever given out
	freeIDs        []id
	buckets        []id // a power of two of them, or none
	newest, oldest id

	_ [64]byte // keeps neighbouring shards off one cache line
}

// hash is the finaliser of SplitMix64. Its top bits pick the shard, and its
// bottom bits the bucket. It is not seeded: keys must not come from an attacker.
func hash(key uint64) uint64 {
	key = (key ^ key>>30) * 0xBF58476D1CE4E5B9
	key = (key ^ key>>27) * 0x94D049BB133111EB
	return key ^ key>>31
}

func (s *shard) get(dst []byte, key uint64) ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(key)
	if e == nil {
		return dst, false
	}
	s.unlink(e)
	s.pushNewest(e)
	return append(dst, e.value()...), true
}

// put adds e, and returns the entry that it replaces, or nil.
func (s *shard) put(e *entry) (old *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old = s.find(e.key); old != nil {
		s.remove(old)
	}
	if int(s.entries.Load()) >= 2*len(s.buckets) {
		s.growBuckets()
	}
	e.id = s.newID()
	*s.slot(e.id) = e
	s.pushBucket(e)
	s.pushNewest(e)
	s.entries.Add(1)
	s.bytes.Add(e.size)
	return old
}

// takeOldest removes and returns an entry, or returns nil.
func (s *shard) takeOldest() *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.oldest == 0 {
		return nil
	}
	e := s.at(s.oldest)
	s.remove(e)
	return e
}

// The caller of each method below holds the lock.

func (s *shard) slot(i id) **entry { return &s.pages[i/pageSlots][i%pageSlots] }
func (s *shard) at(i id) *entry    { return *s.slot(i) }

func (s *shard) bucket(key uint64) *id { return &s.buckets[hash(key)&uint64(len(s.buckets)-1)] }

func (s *shard) find(key uint64) *entry {
	if len(s.buckets) == 0 {
		return nil
	}
	for i := *s.bucket(key); i != 0; {
		e := s.at(i)
		if e.key == key {
			return e
		}
		i = e.chain
	}
	return nil
}

func (s *shard) newID() id {
	if n := len(s.freeIDs); n > 0 {
		i := s.freeIDs[n-1]
		s.freeIDs = s.freeIDs[:n-1]
		return i
	}
	s.lastID++
	if int(s.lastID/pageSlots) == len(s.pages) {
		s.pages = append(s.pages, new([pageSlots]*entry))
	}
	return s.lastID
}

func (s *shard) remove(e *entry) {
	link := s.bucket(e.key)
	for *link != e.id {
		link = &s.at(*link).chain
	}
	*link = e.chain
	s.unlink(e)
	*s.slot(e.id) = nil
	s.freeIDs = append(s.freeIDs, e.id)
	s.bytes.Add(-e.size)
	if s.entries.Add(-1) == 0 {
		s.pages, s.lastID, s.freeIDs, s.buckets = nil, 0, nil, nil
	}
}

func (s *shard) pushBucket(e *entry) {
	head := s.bucket(e.key)
	e.chain, *head = *head, e.id
}

func (s *shard) growBuckets() {
	s.buckets = make([]id, max(2*len(s.buckets), 8))
	for _, page := range s.pages {
		for _, e := range page {
			if e != nil {
				s.pushBucket(e)
			}
		}
	}
}

func (s *shard) pushNewest(e *entry) {
	e.newer, e.older = 0, s.newest
	if s.newest == 0 {
		s.oldest = e.id
	} else {
		s.at(s.newest).newer = e.id
	}
	s.newest = e.id
}

func (s *shard) unlink(e *entry) {
	if e.newer == 0 {
		s.newest = e.older
	} else {
		s.at(e.newer).older = e.older
	}
	if e.older == 0 {
		s.oldest = e.newer
	} else {
		s.at(e.older).newer = e.newer
	}
}
