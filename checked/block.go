package checked

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unique"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/callstack"
)

const (
	guardSize = 32 // of the header, and of the footer; a power of two

	guardByte  = 0xFA
	poisonByte = 0xDB
	uninitByte = 0xCD
)

// A site is a call stack, stored once however many blocks share it.
type site = unique.Handle[callstack.Stack]

func here() site { return unique.Make(callstack.Capture(1)) }

// A block is the record of one checked block.
type block struct {
	raw       []byte  // the parent's block; nil once the parent has it back
	addr      uintptr // of the caller's bytes
	offset    int     // where in raw they start
	size      int     // how many were asked for
	charge    int     // the parent's UsableSize; set by the first lookup
	copied    int64   // the bytes that Realloc has copied in moving it, over its whole life
	allocated site
	freed     site // zero while the block is live
}

// layout returns the offset of the caller's bytes, and the size to ask of the
// parent. The offset is a multiple of align, because guardSize and align are
// both powers of two.
func layout(size, align int) (offset, total int, err error) {
	offset = max(guardSize, align)
	if size < 0 || align < 0 || align&(align-1) != 0 || size > math.MaxInt-offset-guardSize {
		return 0, 0, fmt.Errorf("%w: size %d, alignment %d", quarry.ErrSize, size, align)
	}
	return offset, offset + size + guardSize, nil
}

// newBlock writes the header and footer into raw, and records the call stack.
func newBlock(raw []byte, offset, size int, copied int64) *block {
	b := &block{raw: raw, addr: address(raw[offset:]), offset: offset, size: size, copied: copied, allocated: here()}
	fill(b.header(), guardByte)
	fill(b.footer(), guardByte)
	return b
}

func (b *block) header() []byte { return b.raw[b.offset-guardSize : b.offset] }
func (b *block) bytes() []byte  { return b.raw[b.offset:][:b.size:b.size] }
func (b *block) footer() []byte { return b.raw[b.offset+b.size:][:guardSize] }
func (b *block) isFreed() bool  { return b.freed != site{} }

// verify describes the first byte that was written and should not have been.
// It does not read the bytes of a live block, which their owner may be writing.
func (b *block) verify() error {
	if b.isFreed() {
		if i := firstOther(b.bytes(), poisonByte); i >= 0 {
			return damage("write after free", b, i)
		}
	}
	if i := firstOther(b.footer(), guardByte); i >= 0 {
		return damage("overrun: write past the end", b, b.size+i)
	}
	if i := firstOther(b.header(), guardByte); i >= 0 {
		return damage("underrun: write before the start", b, i-guardSize)
	}
	return nil
}

// address identifies a block, and is never turned back into a pointer. It stays
// valid because a block is either mapped memory or on the Go heap, where its
// record's raw slice keeps it alive. Go moves neither.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// fill sets every byte of a non-empty b to v.
func fill(b []byte, v byte) {
	b[0] = v
	for n := 1; n < len(b); {
		n += bulk.Copy(b[n:], b[:n])
	}
}

// firstOther returns the index of the first byte that is not v, or -1.
func firstOther(b []byte, v byte) int {
	// bytes.Count is much faster than a loop, but cannot be preempted.
	for start := 0; start < len(b); start += bulk.Piece {
		if piece := b[start:min(start+bulk.Piece, len(b))]; bytes.Count(piece, []byte{v}) != len(piece) {
			return start + slices.IndexFunc(piece, func(c byte) bool { return c != v })
		}
	}
	return -1
}
