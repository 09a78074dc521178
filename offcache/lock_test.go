package offcache

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func spreadReaders(l *spreadLock) {
	for !l.spread.Load() {
		l.countGet(l.lane(), true)
		runtime.Gosched()
	}
}

func TestAWriterWaitsForReadersThatHaveSpread(t *testing.T) {
	l := spreadLock{lanes: new(lanes)}
	spreadReaders(&l)
	held := l.RLock(l.lane())
	if held == &l.common {
		t.Fatal("the reader has no lane")
	}
	var wg sync.WaitGroup
	var written atomic.Bool
	wg.Go(func() {
		l.Lock()
		defer l.Unlock()
		written.Store(true)
	})
	if time.Sleep(10 * time.Millisecond); written.Load() {
		t.Error("the writer did not wait")
	}
	held.RUnlock()
	if wg.Wait(); l.spread.Load() {
		t.Error("the next writer would have to wait for the lanes too")
	}
}

func TestAHotKeyIsNeverReadHalfWritten(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 12)))
	w := crowd{t: t, c: open(t, 1<<20), keys: make([]history, 1)}
	s, _ := w.c.state.shardFor(key(0))
	var wg sync.WaitGroup
	var done atomic.Bool
	for range 4 {
		wg.Go(func() {
			for buf := []byte(nil); !done.Load(); runtime.Gosched() {
				for range 100 {
					buf = w.read(0, buf)
				}
			}
		})
	}
	for version := range uint32(30) {
		for !s.mu.spread.Load() {
			time.Sleep(100 * time.Microsecond)
		}
		if version%10 == 9 {
			w.c.Clear()
		} else if err := w.c.Set(key(0), stamped(nil, 0, version, 1000+int(version&2)), 0); err != nil {
			t.Error(err)
		}
		w.keys[0].finished.Store(version)
	}
	done.Store(true)
	if wg.Wait(); w.c.Stats().Hits != w.hits.Load() {
		t.Errorf("got %+v after %d hits", w.c.Stats(), w.hits.Load())
	}
}
