package offcache

// Probation keeps between these shares of the queued blocks.
const minProbation, maxProbation = 0.1, 0.9

// staleLaps is how many times the cache's size may be written while a segment
// waits in the main queue. Without a bound, as long as nothing new was used
// twice, main would keep entries that nobody wants.
const staleLaps = 8

// oldest returns the segment to evict from, or 0 if there is none. It needs mu.
func (c *cache) oldest() segmentID {
	inProbation, inMain := c.queues[probationQueue].first, c.queues[mainQueue].first
	switch {
	case inMain == 0:
		return inProbation
	case inProbation == 0 || c.written-c.segments[inMain].queued > staleLaps*uint64(c.blockCount):
		return inMain
	}
	behind := c.queueBlocks[probationQueue] - int(c.segments[inProbation].blocks)
	if float64(behind) < c.probation*float64(c.queueBlocks[probationQueue]+c.queueBlocks[mainQueue]) {
		return inMain
	}
	return inProbation
}

// noteEviction leaves a ghost of e, which is evicted from q.
func (s *shard) noteEviction(e *candidate, q queue) {
	s.evictions++
	s.index.AddGhost(&e.probe, e.hash, q == mainQueue)
	if s.recent[q]++; s.recent[probationQueue]+s.recent[mainQueue] > 2*s.entries+64 {
		s.recent[probationQueue] /= 2
		s.recent[mainQueue] /= 2
	}
}

// noteRegret counts the first miss of an evicted key toward more room for the
// queue that it left. Main evicts far less, so its misses are scaled up by as much.
// Then probation grows only while its evictions are the more likely to be missed.
// The weights are in entries. At 4, growing by some number costs a quarter as many
// misses. Main's is higher so that Zipf traffic, which is best served by a short
// probation, keeps it short.
func (s *shard) noteRegret(fromMain bool) {
	if fromMain {
		s.regret -= 6 * (s.recent[probationQueue] + s.recent[mainQueue] + 1) / (s.recent[mainQueue] + 1)
	} else {
		s.regret += 4
	}
}

// adapt moves probation's share by the regret of s. It needs both locks, which a miss lacks.
func (c *cache) adapt(s *shard) {
	c.probation += float64(s.regret) / float64((s.entries+1)*int64(c.shardCount))
	c.probation, s.regret = max(minProbation, min(c.probation, maxProbation)), 0
}
