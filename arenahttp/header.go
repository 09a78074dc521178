package arenahttp

import (
	"net/http"
	"slices"
	"unsafe"
)

// A field is one entry of an http.Header.
type field struct {
	name   string
	values []string
}

func appendFields(fields []field, h http.Header) []field {
	fields = slices.Grow(fields, len(h))
	for name, values := range h {
		fields = append(fields, field{name, values})
	}
	return fields
}

// restoreFields makes the fields the only entries of h.
func restoreFields(h http.Header, fields []field) {
	clear(h)
	for _, f := range fields {
		h[f.name] = f.values
	}
}

// net/http holds on to a header's strings after the handler has returned, and HTTP/2
// for as long as the connection lasts. So an arena that has one of them is not
// reused. The header map is only read, since HTTP/2 and the handler may be reading it
// too. Package unsafe gives the addresses, which are compared and never followed.

// noteHeader records the strings of a header that the next writer is about to take.
// The handler may remove them from the map afterwards. They cannot be looked up
// yet, since the arena may be in use on another goroutine.
func (w *writer) noteHeader() {
	h := w.Header()
	w.sent = slices.Grow(w.sent, 2*len(h))
	for name, values := range h {
		w.sent = append(append(w.sent, name), values...)
	}
}

// spareHeader tells the loan what was sent, and what net/http has yet to send.
func (w *writer) spareHeader() {
	w.spare(w.sent...)
	w.sent = nil
	for name, values := range w.Header() {
		w.spare(name)
		w.spare(values...)
		w.loan.Spare(unsafe.Pointer(unsafe.SliceData(values)))
	}
}

func (w *writer) spare(strings ...string) {
	for _, s := range strings {
		w.loan.Spare(unsafe.Pointer(unsafe.StringData(s)))
	}
}
