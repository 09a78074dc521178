package offmap

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// A lookup in a large map mostly waits for memory. The fewer instructions it has,
// the sooner the CPU starts on the next one meanwhile. So integers and short
// strings are hashed and compared a word at a time, and not by the runtime.

// maxShort is the length of the longest string that is handled so.
const maxShort = 32

// A hasher is a hash function that is picked at random, so that keys which
// collide cannot be worked out beforehand. It is not cryptographic.
type hasher struct {
	words [4]uint64    // for integers and short strings
	seed  maphash.Seed // for all other keys
}

func newHasher() hasher {
	return hasher{[4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()}
}

// fold is the mixing step of wyhash.
func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

func (h *hasher) integer(key uint64) uint64 {
	return fold(fold(key^h.words[0], 0x9e3779b97f4a7c15)^h.words[1], 0xd6e8feb86659fd93)
}

// isShort reports whether raw.Offsets can cover key.
func isShort(key string) bool { return uint(len(key)-raw.WordSize) <= maxShort-raw.WordSize }

// short hashes a key that isShort.
func (h *hasher) short(key string) (hash uint64) {
	goruntime.Inline(func() {
		i, j, k := raw.Offsets(len(key))
		front := fold(raw.Word(key, 0)^h.words[0], raw.Word(key, i)^h.words[1])
		back := fold(raw.Word(key, j)^h.words[2], raw.Word(key, k)^h.words[3])
		hash = fold(front^back^uint64(len(key)), 0xd6e8feb86659fd93)
	})
	return hash
}

func (h *hasher) text(key string) uint64 {
	var word uint64
	switch n := len(key); {
	case n > maxShort:
		return maphash.Comparable(h.seed, key) // it makes fewer calls than maphash.String
	case n >= raw.WordSize:
		return h.short(key)
	case n >= 4:
		word = halfWord(key) | halfWord(key[n-4:])<<32
	case n > 0:
		word = uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
	}
	return fold(fold(word^h.words[0], word^h.words[1])^fold(uint64(len(key))^h.words[2], h.words[3]), 0xd6e8feb86659fd93)
}

func halfWord(s string) uint64 {
	return uint64(uint32(s[3])<<24 | uint32(s[2])<<16 | uint32(s[1])<<8 | uint32(s[0]))
}
