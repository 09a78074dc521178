package arena

import (
	"errors"
	"io"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
)

// A Buffer collects bytes in an arena, and lies in it. Use it through the
// pointer that [NewBuffer] returns.
//
// At the arena's Limit its methods return [quarry.ErrLimit] rather than panic,
// and a Write that fails writes nothing.
type Buffer struct {
	home
	buf    []byte
	frozen bool    // a string shares buf, so those bytes must not be overwritten
	probe  [1]byte // see ReadFrom
}

// NewBuffer returns an empty Buffer in a.
func NewBuffer(a *Arena) *Buffer {
	b := New[Buffer](a)
	b.settle(a)
	return b
}

// The least that a Buffer grows by for a write, and the range for a read.
const (
	minWrite = 64
	minRead  = 512
	maxRead  = 64 << 10
)

// reserve makes room for n more bytes, and for ahead if the limit allows.
func (b *Buffer) reserve(n, ahead int) error {
	b.use()
	if n <= cap(b.buf)-len(b.buf) {
		return nil
	}
	buf, err := growOwned(b.growIn(), b.buf, n, ahead)
	if err != nil {
		return quarry.ErrLimit
	}
	b.buf = buf
	b.grew(b)
	return nil
}

// Write appends p.
func (b *Buffer) Write(p []byte) (int, error) { return b.WriteString(view(p)) }

// WriteString appends s.
func (b *Buffer) WriteString(s string) (int, error) {
	if b.state != usable || len(s) > cap(b.buf)-len(b.buf) {
		if err := b.reserve(len(s), minWrite); err != nil {
			return 0, err
		}
	}
	if len(s) > 0 {
		b.grew(b)
	}
	n := len(b.buf)
	b.buf = b.buf[:n+len(s)] // stores no pointer, unlike append
	return bulk.CopyString(b.buf[n:], s), nil
}

// WriteByte appends c.
func (b *Buffer) WriteByte(c byte) error {
	if b.state != usable || len(b.buf) == cap(b.buf) {
		if err := b.reserve(1, minWrite); err != nil {
			return err
		}
	}
	b.grew(b)
	b.buf = append(b.buf, c)
	return nil
}

// ReadFrom appends all that r has, and returns the count and any error but
// io.EOF. If r has more than the Limit allows, the Buffer keeps what fits, and
// one further byte has been read from r and lost.
func (b *Buffer) ReadFrom(r io.Reader) (total int64, err error) {
	b.use()
	defer b.trimTo(2 * cap(b.buf)) // less would make many short reads quadratic
	for err == nil {
		// With no room left, r may yet be at its end, and only a read can tell.
		into := b.probe[:]
		full := b.reserve(1, min(max(len(b.buf), minRead), maxRead))
		if full == nil {
			into = b.buf[len(b.buf):cap(b.buf)]
		}
		var n int
		n, err = r.Read(into)
		switch {
		case n < 0 || n > len(into):
			return total, errBadCount
		case full == nil:
			b.buf = b.buf[:len(b.buf)+n]
			total += int64(n)
			b.grew(b)
		case n > 0:
			return total, full
		}
	}
	if err == io.EOF {
		return total, nil
	}
	return total, err
}

var errBadCount = errors.New("arena: a Read or Write reported an impossible count")

// trimTo gives back spare capacity beyond size, so that reading ahead does not
// count against the limit.
func (b *Buffer) trimTo(size int) {
	size = max(size, len(b.buf), 1)
	if b.arena != nil && b.state == usable && size < cap(b.buf) {
		b.buf = shrinkBytes(b.arena, b.buf, size)
	}
}

// WriteTo writes the contents to w, and removes what was written.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	if b.Len() == 0 {
		return 0, nil
	}
	n, err := w.Write(b.Bytes())
	switch {
	case n < 0 || n > len(b.buf):
		return 0, errBadCount
	case n == len(b.buf):
		b.Reset()
	default:
		b.buf = b.buf[n:]
		if err == nil {
			err = io.ErrShortWrite
		}
	}
	return int64(n), err
}

// Bytes returns the contents, with no copy and no spare capacity. They are
// valid until b is next changed, and must not be modified if a result of
// String is still in use.
func (b *Buffer) Bytes() []byte {
	b.use()
	return b.buf[:len(b.buf):len(b.buf)]
}

// String returns the contents, with no copy. No later method of b changes the
// string, but it dies with the arena, as one from [NewString] does.
func (b *Buffer) String() string {
	if b.Len() == 0 {
		return ""
	}
	if !b.frozen { // later calls only read
		b.frozen = true
	}
	return view(b.buf)
}

// Len returns the number of bytes.
func (b *Buffer) Len() int {
	b.use()
	return len(b.buf)
}

// Reset empties b. It reuses the memory, except for what String returned.
func (b *Buffer) Reset() {
	b.use()
	if b.frozen {
		b.buf, b.frozen = b.buf[len(b.buf):], false
	}
	b.buf = b.buf[:0]
}

func (b *Buffer) invalidate() { b.state, b.buf = rewound, nil }
