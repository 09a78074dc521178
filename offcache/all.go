package offcache

import "github.com/quarry/quarry/offcache/internal/index"

// all yields the entries of each shard in the order of their tags. An entry keeps
// its tag wherever it or its slot is moved, so none is missed or yielded twice.
func (c *cache) all(yield func(Entry) bool) {
	var tags []index.Slot
	var batch []Entry
	for i := range c.shards {
		s := &c.shards[i]
		for from, more := index.Slot(0), true; more; more = from != 0 {
			held := s.rlockBetweenSets()
			tags, from = s.index.Tags(tags[:0], from)
			held.RUnlock()
			for _, tag := range tags {
				batch = c.appendTagged(batch[:0], s, tag)
				for _, e := range batch {
					if !yield(e) {
						return
					}
				}
			}
		}
	}
}

// appendTagged appends copies of the entries that have a tag. There is seldom more than one.
func (c *cache) appendTagged(dst []Entry, s *shard, tag index.Slot) []Entry {
	defer s.rlockBetweenSets().RUnlock()
	if !s.index.Started() {
		return dst
	}
	var e cursor
	s.index.ProbeTag(&e.probe, tag)
	for slot := s.index.Next(&e.probe); slot != nil; slot = s.index.Next(&e.probe) {
		if c.load(&e.entry, c.layout.Addr(slot)); !e.expired() {
			key, value := make([]byte, e.keyLen), make([]byte, e.valueLen)
			c.mem.Read(key, c.mem.Skip(e.addr, e.headerLen))
			c.mem.Read(value, c.mem.Skip(e.addr, e.headerLen+e.keyLen))
			dst = append(dst, Entry{Key: string(key), Value: value, TTL: timeLeft(e.expiry)})
		}
	}
	return dst
}
