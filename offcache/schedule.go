package offcache

import "container/heap"

// A queue names one of the two lines in which segments wait for eviction.
type queue uint8

const (
	probationQueue queue = iota
	mainQueue
	queueCount
)

// A segment's level is the eighths of it that are garbage, up to 7.
const (
	dirtyLevel    = 1 // from here, it is cleaned before anything is evicted
	tidyLevel     = 4 // from here, it is cleaned even if there is room
	cleaningLevel = 8 // its cleaning has begun, and is finished first
)

// A segment is in a queue's list and, unless its level is 0, in a level's.
type listKind int

const (
	inQueue listKind = iota
	inLevel
	listKinds
)

type link struct{ prev, next segmentID }

type list struct{ first, last segmentID }

// A schedule orders the segments of all shards in three ways: by age, by garbage
// and by when they are due for a sweep. The cache's lock guards it.
type schedule struct {
	queues      [queueCount]list
	queueBlocks [queueCount]int
	levels      [cleaningLevel + 1]list
	due         dueHeap
}

func (s *schedule) at(id segmentID) *segment { return &s.due.segments[id] }

func (s *schedule) push(l *list, kind listKind, id segmentID) {
	s.at(id).links[kind] = link{prev: l.last}
	if l.last == 0 {
		l.first = id
	} else {
		s.at(l.last).links[kind].next = id
	}
	l.last = id
}

func (s *schedule) unlink(l *list, kind listKind, id segmentID) {
	k := s.at(id).links[kind]
	if k.prev == 0 {
		l.first = k.next
	} else {
		s.at(k.prev).links[kind].next = k.next
	}
	if k.next == 0 {
		l.last = k.prev
	} else {
		s.at(k.next).links[kind].prev = k.prev
	}
}

// enqueue puts a segment at the back of q. now is cache.written.
func (s *schedule) enqueue(id segmentID, q queue, now uint64) {
	seg := s.at(id)
	seg.queue, seg.queued = q, now
	s.push(&s.queues[q], inQueue, id)
	s.queueBlocks[q] += int(seg.blocks)
}

func (s *schedule) dequeue(id segmentID) {
	seg := s.at(id)
	s.unlink(&s.queues[seg.queue], inQueue, id)
	s.queueBlocks[seg.queue] -= int(seg.blocks)
}

func (s *schedule) setLevel(id segmentID, level uint8) {
	seg := s.at(id)
	if seg.level == level {
		return
	}
	if seg.level != 0 {
		s.unlink(&s.levels[seg.level], inLevel, id)
	}
	if seg.level = level; level != 0 {
		s.push(&s.levels[level], inLevel, id)
	}
}

// dirtiest returns a segment of the highest level, or 0 if that is below least.
func (s *schedule) dirtiest(least int) segmentID {
	for level := cleaningLevel; level >= least; level-- {
		if id := s.levels[level].first; id != 0 {
			return id
		}
	}
	return 0
}

// setDue changes when a segment is due. It is in the heap unless that is never.
func (s *schedule) setDue(id segmentID, due int64) {
	h, seg := &s.due, s.at(id)
	if seg.due == due {
		return
	}
	if seg.due == never {
		seg.dueIndex = int32(len(h.ids))
		h.ids = append(h.ids, id)
	}
	seg.due = due
	if due == never {
		heap.Remove(h, int(seg.dueIndex))
	} else {
		heap.Fix(h, int(seg.dueIndex))
	}
}

// A dueHeap is a [heap.Interface] of segments, with the earliest due on top.
type dueHeap struct {
	segments []segment
	ids      []segmentID // has the capacity for all
}

func (h *dueHeap) Len() int           { return len(h.ids) }
func (h *dueHeap) Less(i, j int) bool { return h.segments[h.ids[i]].due < h.segments[h.ids[j]].due }

func (h *dueHeap) Swap(i, j int) {
	h.ids[i], h.ids[j] = h.ids[j], h.ids[i]
	h.segments[h.ids[i]].dueIndex, h.segments[h.ids[j]].dueIndex = int32(i), int32(j)
}

// Push is not used, and Pop returns nothing: an ID in an interface would be a
// heap allocation.
func (h *dueHeap) Push(any) { panic("offcache: unreachable") }

func (h *dueHeap) Pop() any {
	h.ids = h.ids[:len(h.ids)-1]
	return nil
}
