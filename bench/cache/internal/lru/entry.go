package lru

import (
	"unsafe"
)

// An id numbers an entry within its shard. Zero is none.
type id uint32

// An entry is the front of a block whose remainder is the value. Sharing one
// block, which halves the allocations, is the reason for unsafe here. It is
// sound because an entry holds no pointer and the block covers both parts.
type entry struct {
	key  uint64
	size int64

	// The shard's lock guards these.
	id           id
	newer, older id // neighbours in order of use
	chain        id // next in the hash bucket
}

const entrySize = int(unsafe.Sizeof(entry{}))

// newEntry copies value into a new block.
func newEntry(a Allocator, key uint64, value []byte) (*entry, error) {
	b, err := a.AllocUninit(entrySize+len(value), 8)
	if err != nil {
		return nil, err
	}
	copy(b[entrySize:], value)
	e := (*entry)(unsafe.Pointer(&b[0]))
	*e = entry{key: key, size: int64(len(value))}
	return e, nil
}

func (e *entry) block() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(e)), entrySize+int(e.size))
}

func (e *entry) value() []byte { return e.block()[entrySize:] }
