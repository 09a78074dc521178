package arenajson

import (
	"errors"
	"fmt"
	"io"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A streamBuffer holds what has been read from a stream. It borrows its memory
// from a pooled decoder, and puts both back whenever it runs empty, since nothing
// tells a Decoder that it is no longer needed.
type streamBuffer struct {
	r     io.Reader
	arena *arena.Arena
	limit int64 // the arena's Limit, and so the most unread bytes; set by the first fill

	bytes  []byte   // nil, or at least scan.MinLen bytes that are ignored, and then the unread ones
	pos    int      // where the unread bytes start
	total  int64    // how many bytes r has given
	lender *decoder // which also decodes the values; nil if bytes is not to go back

	err     error // from r; if it came with bytes, it waits until those are used
	refused error // the reason why no more will be read
}

const (
	minStreamBuffer = 4 << 10
	// maxReadAhead is the size to which a buffer grows just because reads fill it.
	maxReadAhead = 64 << 10
	// maxInherited bounds what an idle stream may inherit from a busy one.
	maxInherited = 1 << 20
)

// lineEnd stands in for a buffer that has at most a line break left. It is never written.
var lineEnd = []byte("        \r\n")

func (b *streamBuffer) unread() []byte { return b.bytes[b.pos:] }

// padded returns the unread bytes after scan.MinLen others, as package scan needs.
func (b *streamBuffer) padded() string { return view(b.bytes[b.pos-scan.MinLen:]) }

// offset returns the position in the stream of the first unread byte.
func (b *streamBuffer) offset() int64 { return b.total - int64(len(b.bytes)-b.pos) }

// skipSpace returns the index and value of the first unread byte from i on that
// is not white space. The value is 0 if no such byte can be read.
func (b *streamBuffer) skipSpace(i int) (int, byte) {
	for ; b.pos+i < len(b.bytes) || b.fill(); i++ {
		if c := b.bytes[b.pos+i]; !isSpace(c) {
			return i, c
		}
	}
	return i, 0
}

// fill adds at least one unread byte, or else reports false, with err or refused set.
func (b *streamBuffer) fill() bool {
	if b.total == 0 {
		b.limit = b.arena.Options().Limit
	}
	if b.limit > 0 && int64(len(b.unread())) >= b.limit {
		b.refused = fmt.Errorf("arenajson: the text of a value is longer than the arena's Limit of %d bytes: %w", b.limit, quarry.ErrLimit)
		return false
	}
	for b.err == nil {
		b.makeRoom()
		room := b.bytes[len(b.bytes):cap(b.bytes)]
		if b.limit > 0 {
			room = room[:min(int64(len(room)), b.limit-int64(len(b.unread())))]
		}
		var n int
		if n, b.err = b.r.Read(room); b.err != nil && !errors.Is(b.err, io.EOF) {
			b.lender = nil // a reader that gave up on a timeout may still have a goroutine writing here
		}
		if n > 0 {
			b.bytes = b.bytes[:len(b.bytes)+n]
			b.total += int64(n)
			return true
		}
	}
	b.rest()
	return false
}

// makeRoom moves the unread bytes to the front, of a larger buffer if need be.
func (b *streamBuffer) makeRoom() {
	unread, to := b.unread(), b.bytes
	if cap(to) < minStreamBuffer { // nil or lineEnd
		to = b.borrow()
	} else if len(to) == cap(to) && (cap(to) < maxReadAhead || len(unread) > cap(to)/2) {
		to = make([]byte, 2*cap(to))
	} else if b.pos == scan.MinLen {
		return
	}
	b.bytes, b.pos = append(to[:scan.MinLen], unread...), scan.MinLen
}

// borrow takes a decoder from the pool, and returns its buffer. The stream may now
// wait for ever, so the decoder keeps only the scratch memory that suits that buffer.
func (b *streamBuffer) borrow() (buf []byte) {
	d := decoders.Get().(*decoder)
	if buf, d.input = d.input, nil; cap(buf) < minStreamBuffer || cap(buf) > maxInherited {
		buf = make([]byte, minStreamBuffer)
	}
	d.trim(cap(buf))
	b.lender = d
	return buf
}

// rest gives the memory back if no more than a line break is unread.
func (b *streamBuffer) rest() {
	n := len(b.unread())
	if b.lender == nil || n > len("\r\n") || n > 0 && string(b.unread()) != "\r\n"[2-n:] {
		return
	}
	if int64(cap(b.bytes)) <= maxIdleScratch+4*int64(len(b.bytes)) {
		if cap(b.bytes) > maxInherited { // the values need it, and makeRoom would not take it again
			return
		}
		b.lender.input = b.bytes[:0]
	}
	decoders.Put(b.lender)
	b.bytes, b.pos, b.lender = lineEnd, len(lineEnd)-n, nil
}
