package offcache

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

// An entry is stored unaligned, in little-endian order:
//
//	4 bytes    three flags, then 9 bits of key length and 20 of value length
//	16 bytes   both lengths, if flagLong says that one does not fit above
//	8 bytes    the time of expiry, if flagExpires
//	the key, and the value
const (
	flagDead = 1 << iota
	flagExpires
	flagLong

	keyShift, valueShift = 3, 12
	maxShortKey          = 1<<(valueShift-keyShift) - 1
	maxShortValue        = 1<<(32-valueShift) - 1
	maxHeader            = 4 + 16 + 8
)

// An entry is the decoded header of a stored entry.
type entry struct {
	addr                        blocks.Addr
	expiry                      int64
	headerLen, keyLen, valueLen int
	dead                        bool
}

func (e *entry) size() int { return e.headerLen + e.keyLen + e.valueLen }

// encodeHeader returns the header of a new entry, in b.
func encodeHeader(b *[maxHeader]byte, keyLen, valueLen int, expiry int64) []byte {
	word, n := uint32(keyLen)<<keyShift|uint32(valueLen)<<valueShift, 4
	if keyLen > maxShortKey || valueLen > maxShortValue {
		binary.LittleEndian.PutUint64(b[4:], uint64(keyLen))
		binary.LittleEndian.PutUint64(b[12:], uint64(valueLen))
		word, n = flagLong, 20
	}
	if expiry != never {
		binary.LittleEndian.PutUint64(b[n:], uint64(expiry))
		word, n = word|flagExpires, n+8
	}
	binary.LittleEndian.PutUint32(b[:], word)
	return b[:n]
}

// load decodes the header at a into e. It returns the bytes from a to the end of
// the block, which for most small entries include all of the entry.
func (c *cache) load(e *entry, a blocks.Addr) []byte {
	near := c.mem.At(a)
	b := near
	if len(b) < maxHeader {
		// The header may go on in the next block. Each flag that lengthens it adds 4 times its value.
		var whole [maxHeader]byte
		b = whole[:]
		c.mem.Read(b[:4+4*(near[0]&(flagLong|flagExpires))], a)
	}
	word := binary.LittleEndian.Uint32(b)
	e.addr, e.expiry, e.dead = a, never, word&flagDead != 0
	e.headerLen, e.keyLen, e.valueLen = 4, int(word>>keyShift&maxShortKey), int(word>>valueShift)
	if word&flagLong != 0 {
		e.headerLen, e.keyLen, e.valueLen = 20, int(binary.LittleEndian.Uint64(b[4:])), int(binary.LittleEndian.Uint64(b[12:]))
	}
	if word&flagExpires != 0 {
		e.expiry = int64(binary.LittleEndian.Uint64(b[e.headerLen:]))
		e.headerLen += 8
	}
	return near
}

// hasKey reports whether e has the given key. near is what load returned.
func (c *cache) hasKey(e *entry, near []byte, key string) bool {
	if e.keyLen != len(key) {
		return false
	}
	if end := e.headerLen + e.keyLen; end <= len(near) {
		return string(near[e.headerLen:end]) == key
	}
	return c.mem.Equal(c.mem.Skip(e.addr, e.headerLen), key)
}

// hashOf returns the hash of e's key. near is what load returned.
func (c *cache) hashOf(e *entry, near []byte) uint64 {
	if end := e.headerLen + e.keyLen; end <= len(near) {
		return maphash.Bytes(c.seed, near[e.headerLen:end])
	}
	var h maphash.Hash
	h.SetSeed(c.seed)
	for a, n := c.mem.Skip(e.addr, e.headerLen), e.keyLen; n > 0; {
		var run []byte
		run, a = c.mem.Run(a, n)
		_, _ = h.Write(run) // it never fails
		n -= len(run)
	}
	return h.Sum64()
}

// write stores an entry at a.
func (c *cache) write(a blocks.Addr, header []byte, key string, value []byte) {
	near := c.mem.At(a)
	if start := len(header) + len(key); start+len(value) <= len(near) {
		// Most headers are one word, which needs no call of memmove.
		if *(*[4]byte)(near) = [4]byte(header); len(header) > 4 {
			copy(near, header)
		}
		copy(near[len(header):], key)
		copy(near[start:], value)
		return
	}
	a = blocks.Write(&c.mem, a, header)
	a = blocks.Write(&c.mem, a, key)
	blocks.Write(&c.mem, a, value)
}
