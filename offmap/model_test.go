package offmap

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/tlsf"
)

// flaky refuses one request in oneIn, at random, or none if that is 0.
type flaky struct {
	quarry.Allocator
	rng      *rand.Rand
	oneIn    int
	refusals int
}

func (f *flaky) refuses(size int) bool {
	if size == 0 || f.oneIn == 0 || f.rng.IntN(f.oneIn) != 0 {
		return false
	}
	f.refusals++
	return true
}

func (f *flaky) Alloc(size, align int) ([]byte, error) {
	if f.refuses(size) {
		return nil, quarry.ErrLimit
	}
	return f.Allocator.Alloc(size, align)
}

func (f *flaky) AllocUninit(size, align int) ([]byte, error) {
	if f.refuses(size) {
		return nil, quarry.ErrLimit
	}
	return f.Allocator.AllocUninit(size, align)
}

// A trial runs operations on a Map and on a builtin map, and compares them.
type trial[K comparable, V comparable] struct {
	t     *testing.T
	m     *Map[K, V]
	want  map[K]V
	a     *flaky
	rng   *rand.Rand
	key   func(int) K
	value func(uint64) V
	loops []map[K]bool // for each running All, the keys that it has yet to yield
}

func (r *trial[K, V]) set(k K) {
	v, refusals := r.value(r.rng.Uint64()), r.a.refusals
	want, present := r.want[k]
	var err error
	if r.rng.IntN(2) == 0 {
		err = r.m.Set(k, v)
	} else {
		err = r.m.Update(k, func(old V, found bool) V {
			if old != want || found != present {
				r.t.Fatalf("Update(%.40v) gives f %.40v, %t; want %.40v, %t", k, old, found, want, present)
			}
			// Now and then f changes the map, which may move or remove the entry that was found.
			switch r.rng.IntN(16) {
			case 0:
				r.delete(k)
				present = false
			case 1:
				r.set(r.key(r.rng.IntN(1000)))
			case 2:
				r.delete(r.key(r.rng.IntN(1000)))
				_, present = r.want[k]
			}
			refusals = r.a.refusals
			return v
		})
	}
	if err == nil {
		r.want[k] = v
	} else if present && !r.m.stringValues || r.a.refusals == refusals || !errors.Is(err, quarry.ErrLimit) {
		r.t.Fatalf("storing a key that is present=%t: %v", present, err)
	}
	r.get(k)
}

func (r *trial[K, V]) delete(k K) {
	r.m.Delete(k)
	delete(r.want, k)
	for _, owed := range r.loops {
		delete(owed, k)
	}
	r.get(k)
}

func (r *trial[K, V]) get(k K) {
	got, ok := r.m.Get(k)
	if want, present := r.want[k]; got != want || ok != present || r.m.Len() != len(r.want) {
		r.t.Fatalf("Get(%.40v) = %v, %t with Len %d; want %v, %t with %d", k, got, ok, r.m.Len(), want, present, len(r.want))
	}
}

// all runs a loop over the map. It calls body with each key, and the number before it.
func (r *trial[K, V]) all(body func(k K, i int)) {
	owed, seen := make(map[K]bool, len(r.want)), make(map[K]bool, len(r.want))
	for k := range r.want {
		owed[k] = true
	}
	r.loops = append(r.loops, owed)
	for k, v := range r.m.All() {
		if want, present := r.want[k]; !present || v != want || seen[k] {
			r.t.Fatalf("All yields %.40v: %v; present=%t with %v, seen=%t", k, v, present, want, seen[k])
		}
		seen[k] = true
		delete(owed, k)
		body(k, len(seen)-1)
	}
	r.loops = r.loops[:len(r.loops)-1]
	if len(owed) != 0 {
		r.t.Fatalf("All missed %d entries", len(owed))
	}
}

// meddle replaces or deletes a key that a loop has reached, or some other.
func (r *trial[K, V]) meddle(k K) {
	if r.rng.IntN(2) == 0 {
		k = r.key(r.rng.IntN(2*len(r.want) + 1))
	}
	if r.rng.IntN(2) == 0 {
		r.set(k)
	} else {
		r.delete(k)
	}
}

// run performs a script, three bytes for each step. One step covers a run of up
// to 16,384 keys, so that a short script can split and merge tables.
func (r *trial[K, V]) run(script []byte) {
	for ; len(script) >= 3; script = script[3:] {
		op, first, n := script[0]%16, int(script[1])*int(script[1]%16*8+1), 1<<(script[2]%15)
		switch {
		case op < 5:
			for i := range n {
				r.set(r.key(first + i))
			}
		case op < 7:
			for i := range n {
				r.delete(r.key(first + i))
			}
		case op < 9: // it deletes 3 in 4 or 15 in 16 of the keys, and leaves the rest scattered
			for i := range 32 << 10 {
				if k := r.key(i); r.rng.IntN(4<<(op%2*2)) != 0 {
					if _, present := r.want[k]; present {
						r.delete(k)
					}
				}
			}
		case op < 11:
			for range n {
				r.set(r.key(first + r.rng.IntN(n)))
				r.delete(r.key(first + r.rng.IntN(n)))
			}
		case op < 13:
			r.a.oneIn = []int{0, 0, 1, 2, 5}[script[1]%5]
		case op < 15 && len(r.loops) < 2: // the next two steps run inside the loop
			inside := script[3:min(9, len(script))]
			after := r.rng.IntN(len(r.want) + 1)
			r.all(func(k K, i int) {
				if i == after {
					r.run(inside)
				} else if op == 14 {
					r.meddle(k)
				}
			})
			script = script[len(inside):]
		default:
			runtime.GC()
		}
		if err := r.m.verify(); err != nil {
			r.t.Fatal(err)
		}
	}
}

// verify checks that the index has Len entries, and that a search reaches each.
func (m *Map[K, V]) verify() error {
	if m.len == 0 {
		return nil
	}
	if m.isPacked() {
		return verifyIndex(&m.links, m.len)
	}
	return verifyIndex(&m.fixed, m.len)
}

func verifyIndex[S any](x *index.Index[S], entries int) error {
	var slots []S
	for first, last := uint64(0), uint64(0); last != math.MaxUint64; first = last + 1 {
		slots, last = x.Scan(slots[:0], first, math.MaxUint64, 5)
		entries -= len(slots)
		for i := range slots {
			hash := x.Hash(&slots[i])
			for s := x.Search(hash); !holds(x, s.Group(), hash); s = s.Next() {
				if !s.Group().Tags.Full() {
					return fmt.Errorf("a search for %#x ends early", hash)
				}
			}
		}
	}
	if entries != 0 {
		return fmt.Errorf("the index has %d entries fewer than Len", entries)
	}
	return nil
}

func holds[S any](x *index.Index[S], g *index.Group[S], hash uint64) bool {
	for set := g.Tags.Used(); set != 0; set = set.Rest() {
		if x.Hash(&g.Slots[set.First()]) == hash {
			return true
		}
	}
	return false
}

func runTrial[K comparable, V comparable](t *testing.T, script []byte, key func(int) K, value func(uint64) V) {
	heap, err := tlsf.New(tlsf.Options{MaxSize: 128 << 20})
	testkit.Check(t, err)
	guarded := checked.Wrap(heap, checked.Options{}) // it dirties new blocks and poisons freed ones
	rng := rand.New(rand.NewPCG(uint64(len(script)), 0))
	r := &trial[K, V]{t: t, want: map[K]V{}, a: &flaky{Allocator: guarded, rng: rng}, rng: rng, key: key, value: value}
	r.m, err = New[K, V](r.a)
	testkit.Check(t, err)
	r.run(script)
	r.all(func(K, int) {})
	for k := range r.want {
		r.get(k)
	}
	r.m.Close()
	testkit.Check(t, errors.Join(guarded.Flush(), heap.Close())) // Close reports leaked blocks
}

var padding = strings.Repeat("k", 70_000)

// mixedKey gives the empty string, many short keys, and a few that are larger than
// a shared chunk takes or than any chunk is.
func mixedKey(i int) string {
	switch {
	case i == 0:
		return ""
	case i%2003 == 1:
		return strconv.Itoa(i) + padding
	case i%211 == 2:
		return strconv.Itoa(i) + padding[:8150+i%50]
	}
	return strconv.Itoa(i) + padding[:i%37]
}

func mixedValue(v uint64) name { return name(mixedKey(int(v % 4000))) }

type (
	name   string
	padded struct {
		A int8
		B float64
		C uint16
	}
)

var trials = []func(*testing.T, []byte){
	func(t *testing.T, script []byte) { runTrial(t, script, mixedKey, func(v uint64) uint64 { return v }) },
	func(t *testing.T, script []byte) {
		runTrial(t, script, func(i int) name { return name(strconv.Itoa(i)) }, func(uint64) struct{} { return struct{}{} })
	},
	func(t *testing.T, script []byte) {
		runTrial(t, script, func(i int) int64 { return int64(i) << 40 }, func(v uint64) uint64 { return v })
	},
	func(t *testing.T, script []byte) {
		runTrial(t, script, func(i int) uint16 { return uint16(i) }, func(v uint64) byte { return byte(v) })
	},
	func(t *testing.T, script []byte) { // large entries make small tables, and so a deep directory
		runTrial(t, script, func(i int) padded { return padded{int8(i), float64(i >> 8), 1} },
			func(v uint64) [60]uint64 { return [60]uint64{0: v, 59: ^v} })
	},
	func(t *testing.T, script []byte) { runTrial(t, script, mixedKey, mixedValue) },
	func(t *testing.T, script []byte) {
		runTrial(t, script, func(i int) uint32 { return uint32(i) }, mixedValue)
	},
	func(t *testing.T, script []byte) {
		runTrial(t, script, func(i int) padded { return padded{int8(i), float64(i >> 8), 1} }, mixedValue)
	},
}

func script(seed uint64, steps int) []byte {
	rng, b := rand.New(rand.NewPCG(seed, 1)), make([]byte, 3*steps)
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return b
}

// These steps grow a map inside a loop over it, and then shrink it inside another
// while the allocator refuses everything. A last loop changes it at every entry.
var growAndShrink = []byte{0, 0, 9, 13, 0, 0, 0, 0, 14, 0, 200, 12, 11, 2, 0, 13, 0, 0, 7, 0, 0, 8, 0, 0, 0, 0, 12,
	11, 0, 0, 0, 0, 12, 14, 0, 0, 0, 0, 0, 0, 0, 0}

func TestModel(t *testing.T) {
	steps := 60
	if testing.Short() {
		steps = 10
	}
	for seed := range testkit.Seeds(t, 1) {
		for kind, run := range trials {
			t.Run(fmt.Sprintf("seed=%d/kind=%d", seed, kind), func(t *testing.T) {
				run(t, append(bytes.Clone(growAndShrink), script(seed*8+uint64(kind), steps)...))
			})
		}
	}
}

func FuzzMap(f *testing.F) {
	for kind := range trials {
		f.Add(uint8(kind), script(uint64(kind), 4))
	}
	f.Fuzz(func(t *testing.T, kind uint8, script []byte) {
		trials[int(kind)%len(trials)](t, script[:min(len(script), 3*40)])
	})
}
