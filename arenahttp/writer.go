package arenahttp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/quarry/quarry/arena"
)

// A writer passes a response on. It notes whether that has begun, and what rules
// out the reuse of the request's arena.
type writer struct {
	next http.ResponseWriter
	loan *arena.Loan
	sent []string // see noteHeader

	informed bool // an informational status has been given
	begun    bool // the final status has been given, or the connection hijacked
	unclean  bool // the arena must not be reused
}

// begin comes before each call that makes the next writer take the header.
func (w *writer) begin() {
	if !w.begun {
		w.noteHeader()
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
		w.noteHeader()
		w.informed = true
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
		// The context may now serve many messages, or many requests, as under h2c.
		w.begun = true
		w.loan.End(false)
	}
	return conn, buffers, err
}

// readFrom leaves the copying to the next writer. Until src gives its first bytes
// it may still change the header, or reach the arena's limit, or turn out to be
// empty. A file or socket can do only the last, and must reach sendfile as it is.
func (w *writer) readFrom(src io.Reader) (int64, error) {
	if !w.begun && !isDescriptor(src) {
		src = beginner{src, w}
	}
	n, err := w.next.(io.ReaderFrom).ReadFrom(src)
	if n > 0 {
		w.begin()
	}
	return n, w.note(err)
}

func isDescriptor(r io.Reader) bool {
	if limited, ok := r.(*io.LimitedReader); ok {
		r = limited.R
	}
	_, ok := r.(syscall.Conn)
	return ok
}

// A beginner is a source whose first bytes begin the response.
type beginner struct {
	src io.Reader
	w   *writer
}

func (b beginner) Read(p []byte) (int, error) {
	n, err := b.src.Read(p)
	if n > 0 {
		b.w.begin()
	}
	return n, err
}

// Push implements http.Pusher, and fails as that says where there is no push.
func (w *writer) Push(target string, o *http.PushOptions) error {
	pusher, ok := w.next.(http.Pusher)
	if !ok {
		return http.ErrNotSupported
	}
	// The pushed request outlives this one, so it gets copies of the strings.
	if o != nil {
		header := make(http.Header, len(o.Header))
		for name, values := range o.Header {
			name = strings.Clone(name)
			for _, v := range values {
				header[name] = append(header[name], strings.Clone(v))
			}
		}
		o = &http.PushOptions{Method: strings.Clone(o.Method), Header: header}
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
	context.AfterFunc(w.loan, func() { closed <- true })
	return closed
}
