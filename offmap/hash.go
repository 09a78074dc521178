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
const maxShort = 64

// A hasher is a hash function that is picked at random, so that keys which
// collide cannot be worked out beforehand. It is not cryptographic.
type hasher struct {
	words [3]uint64    // for integers and short strings
	seed  maphash.Seed // for all other keys
}

func newHasher() hasher {
	return hasher{[3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()}
}

// fold is the mixing step of wyhash.
func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

func (h *hasher) integer(key uint64) uint64 {
	return fold(fold(key^h.words[0], 0x9e3779b97f4a7c15)^h.words[1], 0xd6e8feb86659fd93)
}

func (h *hasher) text(key string) (hash uint64) {
	goruntime.Inline(func() {
		var a, b uint64 // the bytes of the key that are not folded into state
		n, state := len(key), h.words[1]
		switch {
		case n > 16:
			for i := 0; i < n-16; i += 16 {
				state = fold(raw.Word(key, i)^h.words[0], raw.Word(key, i+8)^state)
			}
			a, b = raw.Word(key, n-16), raw.Word(key, n-8)
		case n >= 8:
			a, b = raw.Word(key, 0), raw.Word(key, n-8)
		case n >= 4:
			a, b = halfWord(key), halfWord(key[n-4:])
		case n > 0:
			a = uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
		}
		hash = fold(fold(a^h.words[0], b^state)^h.words[2]^uint64(n), 0xd6e8feb86659fd93)
	})
	return hash
}

func halfWord(s string) uint64 {
	return uint64(uint32(s[3])<<24 | uint32(s[2])<<16 | uint32(s[1])<<8 | uint32(s[0]))
}
