package arena

import (
	"fmt"
	"unsafe"
)

// StableString returns a copy of s that never changes, whatever becomes of a.
func StableString[S ~string | ~[]byte](a *Arena, s S) string {
	if len(s) == 0 {
		return ""
	}
	b := a.stableBytes(len(s))
	copy(b, s)
	return unsafe.String(&b[0], len(b))
}

// Concat returns the parts joined, as a stable string.
func Concat(a *Arena, parts ...string) string {
	n := 0
	for _, p := range parts {
		n += len(p)
	}
	b := a.stableBytes(n)[:0]
	for _, p := range parts {
		b = append(b, p...)
	}
	return unsafe.String(unsafe.SliceData(b), n)
}

// Sprintf is [fmt.Sprintf] with a stable string as its result.
func Sprintf(a *Arena, format string, args ...any) string {
	var buf [256]byte
	return StableString(a, fmt.Appendf(buf[:0], format, args...))
}

func (a *Arena) stableBytes(n int) []byte {
	a.Charge(n)
	if a == nil || n > 512 || a.opts.Untraced {
		b := make([]byte, n)
		if a.Options().Untraced {
			a.Keep(b)
		}
		return b
	}
	if n > len(a.text) {
		a.text = make([]byte, 4096)
	}
	b := a.text[:n:n]
	a.text = a.text[n:]
	return b
}

// Charge counts bytes from elsewhere toward Used and Limit, until Reset.
func (a *Arena) Charge(bytes int) {
	if bytes < 0 {
		panic(fmt.Sprintf("arena: Charge of negative size %d", bytes))
	}
	if a == nil {
		return
	}
	if err := a.admit(int64(bytes)); err != nil {
		panic(err)
	}
	a.promised += int64(bytes)
	a.charged += int64(bytes)
}

// Options returns the options in force.
func (a *Arena) Options() Options {
	if a == nil {
		return Options{}
	}
	o := a.opts
	o.Checked = a.checkedByChoice() && !a.check.watched()
	return o
}

// SliceOf returns a copy of v in a.
func SliceOf[T any](a *Arena, v ...T) []T {
	s := MakeSlice[T](a, len(v), len(v))
	copy(s, v)
	return s
}
