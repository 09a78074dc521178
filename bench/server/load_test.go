package serverbench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quarry/quarry/bench/internal/loadtest"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A load repeats one request on open connections.
type load struct {
	conns   []net.Conn
	buffers [][]byte // for each connection, as long as a reply
	request []byte
	rest    []byte // what follows the header in each reply
}

// connect parses and checks one reply. The later ones must equal it but for the date.
func (j job) connect(tb testing.TB, addr string) loadtest.Client {
	l := new(load)
	l.request = fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", j.route, addr, len(j.body), j.body)
	for range loadtest.InFlight {
		conn, err := net.Dial("tcp", addr)
		testkit.Check(tb, err)
		tb.Cleanup(func() { _ = conn.Close() })
		l.conns = append(l.conns, conn)
	}
	_, err := l.conns[0].Write(l.request)
	testkit.Check(tb, err)
	var raw bytes.Buffer
	reply, err := http.ReadResponse(bufio.NewReader(io.TeeReader(l.conns[0], &raw)), nil)
	testkit.Check(tb, err)
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK || !bytes.Equal(body, j.answer) {
		tb.Fatalf("got %q and the error %v, want the body %q", &raw, err, j.answer)
	}
	_, l.rest, _ = bytes.Cut(raw.Bytes(), []byte("\r\n\r\n"))
	for range l.conns {
		l.buffers = append(l.buffers, make([]byte, raw.Len()))
	}
	return l.send
}

func (l *load) send(n int) ([]time.Duration, error) {
	var (
		taken     atomic.Int64
		clients   sync.WaitGroup
		errs      = make([]error, len(l.conns))
		latencies = make([]time.Duration, n)
	)
	for c, conn := range l.conns {
		clients.Go(func() {
			errs[c] = conn.SetDeadline(time.Now().Add(time.Minute)) // a reply may be too short
			for errs[c] == nil {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return
				}
				start := time.Now()
				errs[c] = l.roundTrip(conn, l.buffers[c])
				latencies[i] = time.Since(start)
			}
		})
	}
	clients.Wait()
	return latencies, errors.Join(errs...)
}

// roundTrip sends the request and checks the reply, without allocating.
func (l *load) roundTrip(conn net.Conn, reply []byte) error {
	if _, err := conn.Write(l.request); err != nil {
		return err
	}
	n, err := io.ReadFull(conn, reply)
	if err != nil || !bytes.HasPrefix(reply, []byte("HTTP/1.1 200 ")) || !bytes.HasSuffix(reply, l.rest) {
		return errors.Join(err, fmt.Errorf("got %q, want the body %q", reply[:n], l.rest))
	}
	return nil
}
