package lru

import (
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry"
)

// An id numbers an entry within its shard. Zero is none.
type id uint32

// An entry is the front of a block whose remainder is the value. Sharing one
// block, which halves the allocations, is the reason for unsafe here. It is
// sound because an entry holds no pointer and the block covers both parts.
type entry struct {
	key  uint64
	size int32
	refs atomic.Int32

	// The shard's lock guards these.
	id           id
	newer, older id // neighbours in order of use
	chain        id // next in the hash bucket
}

const entrySize = int(unsafe.Sizeof(entry{}))

// newEntry copies value into a new block, with one reference.
func newEntry(a Allocator, key uint64, value []byte) (*entry, error) {
	if len(value) > math.MaxInt32-entrySize {
		return nil, fmt.Errorf("%w: a cache value of %d bytes", quarry.ErrSize, len(value))
	}
	b, err := a.AllocUninit(entrySize+len(value), 8)
	if err != nil {
		return nil, err
	}
	copy(b[entrySize:], value)
	e := (*entry)(unsafe.Pointer(&b[0]))
	*e = entry{key: key, size: int32(len(value))}
	e.refs.Store(1)
	return e, nil
}

func (e *entry) block() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(e)), entrySize+int(e.size))
}

func (e *entry) value() []byte { return e.block()[entrySize:] }

// release drops one reference, and frees the block with the last.
func (e *entry) release(a Allocator) {
	if e.refs.Add(-1) == 0 {
		a.Free(e.block())
	}
}
