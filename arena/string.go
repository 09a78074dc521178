package arena

import (
	"fmt"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/stable"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
)

// NewString returns a copy of s in a. The string dies with the arena: after a
// Reset its bytes change. Go code assumes that strings never do, so give one that
// may be kept, such as a header or a map key, a [StableString] instead.
func NewString[S ~string | ~[]byte](a *Arena, s S) string {
	if len(s) == 0 {
		return ""
	}
	b := unsafe.Slice((*byte)(place(a, goruntime.Pointee((*byte)(nil)), 1, 1, len(s), len(s), stringData)), len(s))
	bulk.CopyString(b, view(s))
	return view(b)
}

// StableString returns a copy of s that is an ordinary Go string: it never
// changes, whatever becomes of a.
//
// Stable strings are packed into small heap blocks that are never reused, so one
// that is kept holds on to at most 256 bytes, or to itself alone. Their length
// counts toward Used and Limit until Reset, as if passed to [Arena.Charge]. The
// values of an untraced arena may point at the stable strings that it has made
// since its last Reset.
func StableString[S ~string | ~[]byte](a *Arena, s S) string { return a.stableString(view(s)) }

// Concat returns the parts joined, as a stable string: see [StableString].
func Concat(a *Arena, parts ...string) string {
	var size uint64
	for _, p := range parts {
		size = min(size+uint64(len(p)), maxSize+1)
	}
	checkSize(uintptr(size))
	if size == 0 {
		return ""
	}
	b, n := a.stableBytes(int(size)), 0
	for _, p := range parts {
		n += bulk.CopyString(b[n:], p)
	}
	return view(b)
}

// Sprintf is [fmt.Sprintf] with a stable string as its result: see [StableString].
func Sprintf(a *Arena, format string, args ...any) string {
	var buf [256]byte
	return StableString(a, fmt.Appendf(buf[:0], format, args...))
}

func (a *Arena) stableString(s string) string {
	if a != nil && uint(len(s)-1) < uint(a.text.Room()) && a.account.Fits(int64(len(s))) {
		a.account.Charge(int64(len(s)))
		return a.text.Copy(s)
	}
	return Concat(a, s)
}

// stableBytes charges for n bytes, and returns room for them on the heap. n is positive.
func (a *Arena) stableBytes(n int) (b []byte) {
	if a == nil {
		return make([]byte, n)
	}
	defer a.enter().leave()
	a.mustAdmit(int64(n))
	a.account.Charge(int64(n))
	switch {
	case n <= a.text.Room():
		return a.text.Take(n)
	case n > stable.MaxShort || a.slowOnly:
		b = make([]byte, n)
	default:
		a.text = stable.New()
		b = a.text.Take(n)
	}
	if a.opts.Untraced { // the GC would not see a string that is stored in the arena
		a.keep(&b[0])
	}
	return b
}

// view returns the bytes of s as a string, with no copy. It relies on a slice
// starting as a string does. The bytes must not change while the string is in use.
func view[S ~string | ~[]byte](s S) string { return *(*string)(unsafe.Pointer(&s)) }
