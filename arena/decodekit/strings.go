package decodekit

import (
	"strings"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/internal/stable"
)

const (
	// BlockSize is the size of the heap blocks that stable strings are cut from.
	BlockSize = stable.BlockSize

	// MaxShort is the longest string that [Strings.Refill] makes room for.
	MaxShort = stable.MaxShort

	maxArenaBlock = 4 << 10
)

// Strings makes a decoder's strings, by cutting them from a block with no call into
// the arena for each. The zero value makes stable strings, as [arena.StableString]
// does. It may be kept from one document to the next, and then serve another arena,
// if [Strings.Flush] is called in between. It must not be copied, and does not serve
// an untraced arena, whose values could not keep its blocks alive.
//
// [Strings.Copy] does the whole job. A decoder that copies a string while it scans
// it writes up to [Strings.Room] bytes at [Strings.Next], and then calls [Strings.Cut].
type Strings struct {
	block   stable.Block
	counted int // the bytes of a stable block that an arena has been charged for

	// InArena puts the strings in the arena, as [arena.NewString] does. With a nil
	// arena they are stable all the same, and so are those that fit in a stable block
	// which is left from before. Change it only after a Flush.
	InArena bool

	borrowed bool // the block is an arena's, which has counted all of it
}

// Room returns the number of free bytes in the block.
func (s *Strings) Room() int { return s.block.Room() }

// Next returns the address of the free bytes. Room must be positive. The caller may
// write to all of them, and they stay free until they are cut.
func (s *Strings) Next() unsafe.Pointer { return s.block.Next() }

// Cut returns the first n free bytes as a string. Room must be positive, and at
// least n. Nothing checks that.
func (s *Strings) Cut(n int) string { return s.block.Cut(n) }

// Copy returns a copy of v. It panics at a's Limit, as an allocation does. The
// common case is inlined at the caller.
func (s *Strings) Copy(a *arena.Arena, v string) string {
	return inline(func() string {
		if uint(len(v)-1) < uint(s.block.Room()) {
			return s.block.Copy(v)
		}
		return s.copySlow(a, v)
	})
}

// inline gets a body inlined that is over the compiler's budget, as the function of
// the same name in package arena does.
func inline(f func() string) string { return f() }

func (s *Strings) copySlow(a *arena.Arena, v string) string {
	switch {
	case v == "":
		return ""
	case len(v) <= MaxShort && s.Refill(a):
		return s.block.Copy(v)
	case s.InArena:
		return arena.NewString(a, v)
	}
	a.Charge(len(v))
	return strings.Clone(v)
}

// Refill starts a new block, with room for at least MaxShort bytes. It panics at
// a's Limit. It does nothing and returns false if each string needs an allocation of
// its own, which Copy then makes: that is so for InArena with an arena that [Tracks], or
// with one whose Limit is too small for blocks.
func (s *Strings) Refill(a *arena.Arena) bool {
	if !s.InArena || a == nil {
		s.charge(a)
		s.block, s.counted, s.borrowed = stable.New(), 0, false
		return true
	}
	// The arena counts the whole block, so that is small beside the strings so far,
	// and beside the Limit.
	size, o := int64(min(max(2*s.block.Used(), BlockSize), maxArenaBlock)), a.Options()
	if o.Limit > 0 {
		size = min(size, o.Limit/32)
	}
	if Tracks(a) || size < MaxShort {
		return false
	}
	s.charge(a)
	s.block, s.borrowed = stable.Over(arena.MakeSlice[byte](a, int(size), int(size))), true
	return true
}

// Flush ends a document. It lets go of a's memory, and charges a for the stable
// strings that it has not counted yet, which are at most one block's. That panics
// at a's Limit, and leaves no debt. Flush(nil) never panics, so a decoder calls
// that after a failure.
func (s *Strings) Flush(a *arena.Arena) {
	if s.borrowed {
		s.block, s.counted, s.borrowed = stable.Block{}, 0, false
	}
	s.charge(a)
}

func (s *Strings) charge(a *arena.Arena) {
	n := s.block.Used() - s.counted
	if s.counted += n; n > 0 && a != nil && !s.borrowed {
		a.Charge(n)
	}
}
