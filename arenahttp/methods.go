package arenahttp

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// Handlers learn what a writer can do from type assertions, so there is a type
// for each set of the optional methods Flush (F), Hijack (H) and ReadFrom (R).
// Each type is one pointer, which an interface holds with no allocation.
type (
	withF   struct{ *writer }
	withH   struct{ *writer }
	withR   struct{ *writer }
	withFH  struct{ withH }
	withFR  struct{ withR }
	withHR  struct{ withH }
	withFHR struct{ withHR }
)

func (w withF) Flush()   { w.flush() }
func (w withFH) Flush()  { w.flush() }
func (w withFR) Flush()  { w.flush() }
func (w withFHR) Flush() { w.flush() }

func (w withH) Hijack() (net.Conn, *bufio.ReadWriter, error) { return w.hijack() }

func (w withR) ReadFrom(src io.Reader) (int64, error)  { return w.readFrom(src) }
func (w withHR) ReadFrom(src io.Reader) (int64, error) { return w.readFrom(src) }

// withMethodsOfNext returns w with the optional methods that w.next has.
func (w *writer) withMethodsOfNext() http.ResponseWriter {
	_, f := w.next.(http.Flusher)
	_, h := w.next.(http.Hijacker)
	_, r := w.next.(io.ReaderFrom)
	switch {
	case f && h && r:
		return withFHR{withHR{withH{w}}}
	case f && h:
		return withFH{withH{w}}
	case f && r:
		return withFR{withR{w}}
	case h && r:
		return withHR{withH{w}}
	case f:
		return withF{w}
	case h:
		return withH{w}
	case r:
		return withR{w}
	}
	return w
}

// Unwrap is how http.ResponseController reaches the methods that w lacks. If w.next
// hides a Hijacker behind an Unwrap of its own, it leads through a writer with Hijack
// first, since no hijack must go unnoticed.
func (w *writer) Unwrap() http.ResponseWriter {
	if canHijack(w.next) {
		return unwrapped{withH{w}}
	}
	return w.next
}

func canHijack(w http.ResponseWriter) bool {
	switch w := w.(type) {
	case http.Hijacker:
		return true
	case interface{ Unwrap() http.ResponseWriter }:
		return canHijack(w.Unwrap())
	}
	return false
}

type unwrapped struct{ withH }

func (w unwrapped) Unwrap() http.ResponseWriter { return w.next }
