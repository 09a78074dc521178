package arenahttp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
)

// A writer passes a response on. It copies the header to the heap before the
// next writer reads it, and notes what rules out a clean end.
type writer struct {
	next   http.ResponseWriter
	ctx    context.Context // the request's
	copied string          // the text of the header's latest copy

	begun   bool // the final status has been given, or the connection hijacked
	unclean bool // the arena must be dropped
}

func (w *writer) copyHeader() {
	if copied := copyToHeap(w.Header(), w.copied); copied != "" {
		w.copied = copied
	}
}

// begin comes before each call that makes the next writer take the header.
func (w *writer) begin() {
	if !w.begun {
		w.copyHeader()
		w.begun = true
	}
}

// note records a failure to send. HTTP/2 may then still be reading the bytes.
func (w *writer) note(err error) error {
	if err != nil {
		w.unclean = true
	}
	return err
}

// Header asks each time, because middleware may give one map before the status
// is written and another after it.
func (w *writer) Header() http.Header { return w.next.Header() }

func (w *writer) WriteHeader(status int) {
	if status == http.StatusRequestTimeout || status >= http.StatusInternalServerError {
		w.unclean = true
	}
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.begin()
	} else {
		w.copyHeader() // an informational response, which the final one follows
	}
	w.next.WriteHeader(status)
}

func (w *writer) Write(p []byte) (int, error) {
	w.begin()
	n, err := w.next.Write(p)
	return n, w.note(err)
}

func (w *writer) WriteString(s string) (int, error) {
	w.begin()
	n, err := io.WriteString(w.next, s)
	return n, w.note(err)
}

// FlushError is what http.ResponseController calls to flush.
func (w *writer) FlushError() error {
	begun := w.begun
	w.begin()
	err := http.NewResponseController(w.next).Flush()
	if errors.Is(err, http.ErrNotSupported) {
		w.begun = begun
		return err
	}
	return w.note(err)
}

func (w *writer) flush() { _ = w.FlushError() } // which has noted any failure

func (w *writer) hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.next).Hijack()
	if err == nil {
		w.begun, w.unclean = true, true
	}
	return conn, buffers, err
}

// readFrom leaves src to the next writer, which may use sendfile, only once the
// response has begun. Until src gives its first bytes it may still change the
// header, or reach the arena's limit, or turn out to be empty.
func (w *writer) readFrom(src io.Reader) (int64, error) {
	var first int64
	if !w.begun {
		h := spareHeads.Get().(*head)
		h.src = io.LimitedReader{R: src, N: int64(len(h.buf))}
		var err error
		first, err = io.CopyBuffer(w, &h.src, h.buf[:])
		h.src.R = nil
		if err != nil {
			return first, w.note(err) // HTTP/2 may still be reading h.buf
		}
		spareHeads.Put(h)
		if first < int64(len(h.buf)) {
			return first, nil
		}
	}
	rest, err := w.next.(io.ReaderFrom).ReadFrom(src)
	return first + rest, w.note(err)
}

// A head is what readFrom needs to copy the start of a source. net/http copies
// as many bytes itself before it flushes, to detect the content type.
type head struct {
	src io.LimitedReader
	buf [512]byte
}

var spareHeads = sync.Pool{New: func() any { return new(head) }}

// Push implements http.Pusher, and fails as that says where there is no push.
func (w *writer) Push(target string, o *http.PushOptions) error {
	pusher, ok := w.next.(http.Pusher)
	if !ok {
		return http.ErrNotSupported
	}
	if o != nil {
		o = &http.PushOptions{Method: strings.Clone(o.Method), Header: o.Header.Clone()}
		copyToHeap(o.Header, "")
	}
	return pusher.Push(strings.Clone(target), o)
}

// CloseNotify implements http.CloseNotifier, which is deprecated but which some
// frameworks assert without checking.
func (w *writer) CloseNotify() <-chan bool {
	if notifier, ok := w.next.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	closed := make(chan bool, 1)
	context.AfterFunc(w.ctx, func() { closed <- true })
	return closed
}
