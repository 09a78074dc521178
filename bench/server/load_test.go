package serverbench

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// connections bounds the load: each has one request in flight at most.
const connections = 8

// A load repeats one request on open connections.
type load struct {
	conns           []net.Conn
	request, answer []byte
}

func newLoad(tb testing.TB, addr string, j job) *load {
	tb.Helper()
	l := &load{answer: j.answer}
	l.request = fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", j.target, addr, len(j.body), j.body)
	for range connections {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { _ = conn.Close() })
		l.conns = append(l.conns, conn)
	}
	return l
}

// send makes one request for each element of latencies, and fills them in.
func (l *load) send(tb testing.TB, latencies []time.Duration) {
	tb.Helper()
	var (
		taken   atomic.Int64
		clients sync.WaitGroup
		errs    = make([]error, len(l.conns))
	)
	for c, conn := range l.conns {
		clients.Go(func() {
			buf := make([]byte, 4096)
			for errs[c] == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(latencies) {
					return
				}
				start := time.Now()
				errs[c] = l.roundTrip(conn, buf)
				latencies[i] = time.Since(start)
			}
		})
	}
	clients.Wait()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// roundTrip sends the request and checks the reply, without allocating.
func (l *load) roundTrip(conn net.Conn, buf []byte) error {
	if _, err := conn.Write(l.request); err != nil {
		return err
	}
	for size := 0; size < len(buf); {
		n, err := conn.Read(buf[size:])
		if err != nil {
			return err
		}
		size += n
		// Every body that the server sends is one line.
		if _, body, _ := bytes.Cut(buf[:size], []byte("\r\n\r\n")); bytes.HasSuffix(body, []byte("\n")) {
			if !bytes.HasPrefix(buf, []byte("HTTP/1.1 200 ")) || !bytes.Equal(body, l.answer) {
				return fmt.Errorf("got %q, want the body %q", buf[:size], l.answer)
			}
			return nil
		}
	}
	return errors.New("the reply is too long")
}
