package checked

import "sync/atomic"

const filterBits = 16

// A table finds the record of a checked block, live or quarantined, by address.
type table struct {
	blocks map[uintptr]*block

	// filter counts the checked blocks by a hash of their address. A count of 0
	// proves that a block is not checked, so most such blocks are freed without
	// taking the lock. It is nil when every block is checked.
	filter *[1 << filterBits]atomic.Int32
}

func (t *table) init(sampling bool) {
	t.blocks = make(map[uintptr]*block)
	if sampling {
		t.filter = new([1 << filterBits]atomic.Int32)
	}
}

// counter returns the filter's count for an address. Fibonacci hashing spreads
// evenly spaced addresses well.
func (t *table) counter(addr uintptr) *atomic.Int32 {
	return &t.filter[uint64(addr)*0x9E3779B97F4A7C15>>(64-filterBits)]
}

// mayHold reports whether b may be a checked block. It needs no lock.
func (t *table) mayHold(b []byte) bool {
	return t.filter == nil || t.counter(address(b)).Load() != 0
}

func (t *table) add(b *block) {
	t.blocks[b.addr] = b
	if t.filter != nil {
		t.counter(b.addr).Add(1)
	}
}

func (t *table) remove(b *block) {
	delete(t.blocks, b.addr)
	if t.filter != nil {
		t.counter(b.addr).Add(-1)
	}
}
