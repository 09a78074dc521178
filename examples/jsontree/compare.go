package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

// decoders are the rows of the table. A nil arena stands for the Go heap.
var decoders = [...]struct {
	name    string
	decode  func(a *arena.Arena, b batch) error
	inArena bool
}{
	{"encoding/json", withEncodingJSON, false},
	{"arenajson, no arena", withArenaJSON, false},
	{"arenajson, reused arena", withArenaJSON, true},
	{"own parser, no arena", withOwnParser, false},
	{"own parser, reused arena", withOwnParser, true},
}

func withEncodingJSON(_ *arena.Arena, b batch) error {
	for dec := json.NewDecoder(bytes.NewReader(b.text)); dec.More(); {
		var v any
		if err := dec.Decode(&v); err != nil {
			return err
		}
	}
	return nil
}

func withArenaJSON(a *arena.Arena, b batch) error {
	for dec := arenajson.NewDecoder(a, bytes.NewReader(b.text)); dec.More(); {
		var v any
		if err := dec.Decode(&v); err != nil {
			return err
		}
		a.Reset() // releases all of v but its maps and strings
	}
	return nil
}

func withOwnParser(a *arena.Arena, b batch) error {
	for _, doc := range b.docs {
		if _, err := Parse(a, doc); err != nil {
			return err
		}
		a.Reset() // releases the whole tree at once
	}
	return nil
}

// A comparison is what an input holds, and what it cost each decoder.
type comparison struct {
	bytes, docs, values int64
	costs               [len(decoders)]cost
}

// compare gives each batch to each decoder. If there is only one, each repeats it for d.
func compare(s *stream, progress io.Writer, d time.Duration) (c comparison, err error) {
	defer fmt.Fprintf(progress, "\r%50s\r", "")
	for {
		b, err := s.next()
		if errors.Is(err, io.EOF) {
			c.bytes += int64(len(s.rest)) // white space
			return c, nil
		} else if err != nil {
			return c, err
		}
		if !s.ended {
			d = 0
		}
		for i, decoder := range decoders {
			var a *arena.Arena
			if decoder.inArena {
				a = arena.NewArena()
			}
			if err := c.costs[i].measure(func() error { return decoder.decode(a, b) }, b, d); err != nil {
				return c, fmt.Errorf("%s: %w", decoder.name, err)
			}
		}
		c.bytes, c.docs, c.values = c.bytes+int64(len(b.text)), c.docs+int64(len(b.docs)), c.values+int64(b.values)
		fmt.Fprintf(progress, "\r%d MB, %d documents", c.bytes/1e6, c.docs)
	}
}

func (c comparison) print(w io.Writer, name string) {
	fmt.Fprintf(w, "%s: bytes %d, documents %d, values %d\n\n", name, c.bytes, c.docs, c.values)
	fmt.Fprintf(w, "%-24s %6s %6s %16s %17s %13s\n", "", "MB/s", "speed", "allocs/document", "heap kB/document", "GC cycles/GB")
	for i, cost := range c.costs {
		fmt.Fprintf(w, "%-24s %6.0f %5.1fx %16.1f %17.1f %13.0f\n", decoders[i].name, cost.speed()/1e6, cost.speed()/c.costs[0].speed(),
			cost.allocs/cost.docs, cost.heap/cost.docs/1e3, cost.gcCycles/(cost.bytes/1e9))
	}
}

// A cost is a decoder's total: what it decoded, and what that took.
type cost struct {
	bytes, docs            float64
	allocs, heap, gcCycles float64
	elapsed                time.Duration
}

func (c cost) speed() float64 { return c.bytes / c.elapsed.Seconds() }

// measure runs decode, which works on b, once, and then until d has passed.
func (c *cost) measure(decode func() error, b batch, d time.Duration) error {
	runtime.GC() // so that no decoder pays for another's garbage
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	runs, start := 0, time.Now()
	for runs == 0 || time.Since(start) < d {
		// The clock is read ever less often, so that it does not weigh on a tiny input.
		for range 1 + runs/8 {
			if err := decode(); err != nil {
				return err
			}
			runs++
		}
	}
	c.elapsed += max(time.Since(start), 1)
	runtime.ReadMemStats(&after)
	c.bytes += float64(runs) * float64(len(b.text))
	c.docs += float64(runs) * float64(len(b.docs))
	c.allocs += float64(after.Mallocs - before.Mallocs)
	c.heap += float64(after.TotalAlloc - before.TotalAlloc)
	c.gcCycles += float64(after.NumGC - before.NumGC)
	return nil
}
