package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/internal/dev/jsontree"
	"github.com/quarry/quarry/internal/plural"
)

// inArena parses data again and again in the same memory.
func inArena(data []byte) func() error {
	a := arena.NewArena()
	return func() error {
		_, err := jsontree.ParseAll(a, data)
		a.Reset() // releases the whole tree at once
		return err
	}
}

// onHeap runs the same parser with a nil arena, which stands for the Go heap.
func onHeap(data []byte) func() error {
	return func() error {
		_, err := jsontree.ParseAll(nil, data)
		return err
	}
}

// withArenaJSON unmarshals into any, in a reused arena.
func withArenaJSON(data []byte) func() error {
	a := arena.NewArena()
	return eachDocument(data, func(doc []byte) error {
		var v any
		err := arenajson.Unmarshal(a, doc, &v)
		a.Reset() // releases all of v but its maps and strings
		return err
	})
}

// withEncodingJSON unmarshals into any, on the heap.
func withEncodingJSON(data []byte) func() error {
	return eachDocument(data, func(doc []byte) error {
		var v any
		return json.Unmarshal(doc, &v)
	})
}

// eachDocument returns a function that decodes each document in data. They are
// split beforehand, which spares decode the copying of a json.Decoder.
func eachDocument(data []byte, decode func(doc []byte) error) func() error {
	var docs []json.RawMessage
	for stream := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(jsontree.BOM)))); stream.More(); {
		var doc json.RawMessage
		if err := stream.Decode(&doc); err != nil {
			return func() error { return err }
		}
		docs = append(docs, doc)
	}
	return func() error {
		for _, doc := range docs {
			if err := decode(doc); err != nil {
				return err
			}
		}
		return nil
	}
}

// compare runs each parser on data for about d, and prints a table.
func compare(w io.Writer, name string, data []byte, d time.Duration) error {
	first, err := jsontree.ParseAll(nil, data)
	if err != nil {
		return fmt.Errorf("%s:%w", name, err)
	}
	docs, values := count(first)
	fmt.Fprintf(w, "%s: %s, %s, %s\n\n", name, plural.Of(len(data), "byte"), plural.Of(docs, "document"), plural.Of(values, "value"))

	fmt.Fprintf(w, "%-22s %8s %13s %14s %13s\n", "", "MB/s", "allocs/parse", "heap kB/parse", "GC cycles/GB")
	var speeds []float64
	for _, parser := range []struct {
		name    string
		prepare func(data []byte) (parse func() error)
	}{
		{"reused arena", inArena},
		{"same parser, heap", onHeap},
		{"encoding/json into any", withEncodingJSON},
		{"arenajson into any", withArenaJSON},
	} {
		c, err := measure(parser.prepare(data), d)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", name, parser.name, err)
		}
		parsed := float64(c.runs) * float64(len(data))
		speed := parsed / 1e6 / c.elapsed.Seconds()
		fmt.Fprintf(w, "%-22s %8.0f %13d %14.1f %13.0f\n",
			parser.name, speed, c.allocs/c.runs, float64(c.bytes/c.runs)/1e3, float64(c.gcCycles)/(parsed/1e9))
		speeds = append(speeds, speed)
	}
	fmt.Fprintf(w, "\nThe arena runs at %.1fx the speed of the heap and %.1fx that of encoding/json.\n",
		speeds[0]/speeds[1], speeds[0]/speeds[2])
	fmt.Fprintf(w, "arenajson gives the values of encoding/json at %.1fx its speed.\n", speeds[3]/speeds[2])
	return nil
}

// count returns the length of a list of siblings, and the size of their trees.
func count(first *jsontree.Value) (siblings, values int) {
	for v := first; v != nil; v = v.Next {
		_, below := count(v.First)
		siblings++
		values += 1 + below
	}
	return siblings, values
}

// A cost is the total for some runs of a parser.
type cost struct {
	runs, allocs, bytes uint64
	gcCycles            uint32
	elapsed             time.Duration
}

// measure warms parse up, then repeats it for at least d.
func measure(parse func() error, d time.Duration) (cost, error) {
	for range 2 {
		if err := parse(); err != nil {
			return cost{}, err
		}
	}
	runtime.GC() // so that no parser pays for another's garbage

	var (
		c             cost
		before, after runtime.MemStats
	)
	runtime.ReadMemStats(&before)
	for start := time.Now(); c.elapsed <= max(d, 0); c.elapsed = time.Since(start) {
		// Batches grow, so that reading the clock does not weigh on a tiny input.
		for range 1 + c.runs/8 {
			if err := parse(); err != nil {
				return cost{}, err
			}
			c.runs++
		}
	}
	runtime.ReadMemStats(&after)
	c.allocs = after.Mallocs - before.Mallocs
	c.bytes = after.TotalAlloc - before.TotalAlloc
	c.gcCycles = after.NumGC - before.NumGC
	return c, nil
}
