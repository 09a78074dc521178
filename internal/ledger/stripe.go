package ledger

import "sync/atomic"

const (
	// MaxCredit is the most bytes of credit that a stripe can have.
	MaxCredit = 1<<17 - 1
	maxBlocks = 1<<12 - 1

	// A loan is well inside the range, so that charges and refunds both fit after it.
	loanBytes  = 32 << 10
	loanBlocks = 2048

	cacheLine = 128 // as on Apple's processors; Intel's fetch lines of 64 in pairs
)

// A credit is a number of bytes and a number of blocks, packed in one word so
// that one atomic operation changes both.
//
//	 63     44 43    32 31     17 16     0
//	│  guard  │ blocks │  guard  │ bytes  │
//
// A sum that takes either number out of its range sets a guard bit.
type credit int64

// closed is the word of a closed stripe. It reads as no credit, and it is so far
// from any valid word that adding to it never gives one.
const closed credit = 1 << 62

func pack(bytes, blocks int64) credit { return credit(blocks<<32 + bytes) }

func (c credit) bytes() int64  { return int64(c & MaxCredit) }
func (c credit) blocks() int64 { return int64(c >> 32 & maxBlocks) }
func (c credit) valid() bool   { return c&^(maxBlocks<<32|MaxCredit) == 0 }

// A stripe holds credit. The zero value is open, and has none. Only the holder of
// the ledger's lock opens or closes one.
type stripe struct{ word atomic.Int64 }

// apart gives a stripe a cache line of its own.
type apart struct {
	stripe
	_ [cacheLine - 8]byte
}

func (s *stripe) load() credit { return credit(s.word.Load()) }

// add changes the credit. It reports false, and changes nothing, if the stripe is
// closed, the result is out of range, or another goroutine came first.
func (s *stripe) add(delta credit) bool {
	old := s.load()
	return (old + delta).valid() && s.word.CompareAndSwap(int64(old), int64(old+delta))
}

func (s *stripe) open(c credit) { s.word.Store(int64(c)) }

// close returns what the stripe held, which may be closed.
func (s *stripe) close() credit {
	if s.load() == closed {
		return closed
	}
	return credit(s.word.Swap(int64(closed)))
}
