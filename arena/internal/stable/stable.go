// Package stable packs short strings into small heap blocks. No byte of a block is
// handed out twice, so the strings are ordinary ones that never change.
package stable

import "unsafe"

const (
	// BlockSize is the most memory that a short string keeps alive.
	BlockSize = 256

	// MaxShort is the longest string that is worth starting a block for. A longer
	// one that does not fit the current block gets a heap object of its own.
	MaxShort = BlockSize / 2
)

// A Block is memory that strings are cut from. The zero value has no room.
//
// It has offsets in place of a shrinking slice, so that cutting a string stores no
// pointer, and forms none past the end of the memory.
type Block struct {
	base     unsafe.Pointer
	off, end int
}

// New returns a Block of BlockSize bytes on the heap.
func New() Block { return Block{base: unsafe.Pointer(new([BlockSize]byte)), end: BlockSize} }

// Over returns a Block that cuts its strings from b.
func Over(b []byte) Block { return Block{base: unsafe.Pointer(unsafe.SliceData(b)), end: len(b)} }

// Used returns the number of bytes that were cut.
func (b *Block) Used() int { return b.off }

// Room returns the number of free bytes.
func (b *Block) Room() int { return b.end - b.off }

// Next returns the address of the free bytes, of which there must be some.
func (b *Block) Next() unsafe.Pointer { return unsafe.Add(b.base, b.off) }

// Cut returns the first n free bytes as a string. There must be at least one free
// byte, and at least n. It builds the string's header itself, since the checks of
// unsafe.String would add a fifth to the cost of a short string.
func (b *Block) Cut(n int) string {
	s := struct {
		data unsafe.Pointer
		len  int
	}{unsafe.Add(b.base, b.off), n}
	b.off += n
	return *(*string)(unsafe.Pointer(&s))
}

// Copy returns a copy of s, which is not empty and fits in the room.
func (b *Block) Copy(s string) string {
	to := unsafe.Slice((*byte)(unsafe.Add(b.base, b.off)), len(s))
	b.off += copy(to, s)
	return *(*string)(unsafe.Pointer(&to)) // a slice starts as a string does
}

// Take returns the first n free bytes, which the caller fills to make a string. n is
// positive, and at most the room.
func (b *Block) Take(n int) []byte { return unsafe.Slice(unsafe.StringData(b.Cut(n)), n) }
