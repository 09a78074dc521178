package offmap

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/offmap"
)

const keyLength = 24

// A keyList has no pointer for each key, so it adds nothing to a GC cycle.
type keyList struct {
	ints []uint64
	text string // the string keys, end to end
}

func (k keyList) len() int { return len(k.ints) + len(k.text)/keyLength }

// keysFor returns the keys with the given numbers.
func keysFor(asStrings bool, numbers []int) (k keyList) {
	var text []byte
	for _, i := range numbers {
		if asStrings {
			text = strconv.AppendInt(append(text, "customer/order/"...), int64(100_000_000+i), 10)
		} else {
			k.ints = append(k.ints, uint64(i)*2654435761)
		}
	}
	k.text = string(text)
	return k
}

// numbers returns count numbers, drawn at random from the n that start at first.
func numbers(first, n, count int) []int {
	rng, list := rand.New(rand.NewPCG(1, 2)), make([]int, count)
	for i := range list {
		list[i] = first + rng.IntN(n)
	}
	return list
}

func upTo(n int) []int { return rand.New(rand.NewPCG(3, 4)).Perm(n) }

// A subject is a pair of maps of one implementation, of which a case uses one. Its
// methods loop over many keys, so that each map is called directly.
type subject interface {
	set(keyList) error // the value of a key is its position, counted from 1
	get(keyList) (sum uint64)
	scan() (sum uint64) // of the values, the integer keys, and the lengths of the others
	held() int64        // bytes outside the Go heap
	close()
}

type builtin struct {
	ints    map[uint64]uint64
	strings map[string]uint64
}

func (m builtin) set(k keyList) error {
	for i, key := range k.ints {
		m.ints[key] = uint64(i + 1)
	}
	for i := range len(k.text) / keyLength {
		m.strings[strings.Clone(k.text[i*keyLength:][:keyLength])] = uint64(i + 1)
	}
	return nil
}

func (m builtin) get(k keyList) (sum uint64) {
	for _, key := range k.ints {
		sum += m.ints[key]
	}
	for text := k.text; len(text) >= keyLength; text = text[keyLength:] {
		sum += m.strings[text[:keyLength]]
	}
	return sum
}

func (m builtin) scan() (sum uint64) {
	for key, v := range m.ints {
		sum += v + key
	}
	for key, v := range m.strings {
		sum += v + uint64(len(key))
	}
	return sum
}

func (builtin) held() int64 { return 0 }
func (builtin) close()      {}

type ours struct {
	heap    *offheap.Heap
	ints    *offmap.Map[uint64, uint64]
	strings *offmap.Map[string, uint64]
}

func (m ours) set(k keyList) error {
	for i, key := range k.ints {
		if err := m.ints.Set(key, uint64(i+1)); err != nil {
			return err
		}
	}
	for i := range len(k.text) / keyLength {
		if err := m.strings.Set(k.text[i*keyLength:][:keyLength], uint64(i+1)); err != nil {
			return err
		}
	}
	return nil
}

func (m ours) get(k keyList) (sum uint64) {
	for _, key := range k.ints {
		v, _ := m.ints.Get(key)
		sum += v
	}
	for text := k.text; len(text) >= keyLength; text = text[keyLength:] {
		v, _ := m.strings.Get(text[:keyLength])
		sum += v
	}
	return sum
}

func (m ours) scan() (sum uint64) {
	for key, v := range m.ints.All() {
		sum += v + key
	}
	for key, v := range m.strings.All() {
		sum += v + uint64(len(key))
	}
	return sum
}

func (m ours) held() int64 { return m.heap.Stats().Held }

func (m ours) close() {
	m.ints.Close()
	m.strings.Close()
}

// open returns empty maps of an implementation, for the given keys.
func open(tb testing.TB, impl string, heap *offheap.Heap, k keyList) subject {
	switch impl {
	case "builtin":
		return builtin{map[uint64]uint64{}, map[string]uint64{}}
	case "builtin-presized":
		return builtin{make(map[uint64]uint64, len(k.ints)), make(map[string]uint64, len(k.text)/keyLength)}
	}
	ints, err1 := offmap.New[uint64, uint64](heap)
	texts, err2 := offmap.New[string, uint64](heap)
	testkit.Check(tb, errors.Join(err1, err2))
	return ours{heap, ints, texts}
}

func newHeap(tb testing.TB) *offheap.Heap {
	heap, err := offheap.New(offheap.Options{})
	testkit.Check(tb, err)
	tb.Cleanup(func() { testkit.Check(tb, heap.Close()) })
	return heap
}

func TestImplementationsAgree(t *testing.T) {
	const n = 20_000
	for _, asStrings := range []bool{false, true} {
		keys, sums := keysFor(asStrings, upTo(n)), map[uint64]bool{}
		for _, impl := range []string{"builtin", "builtin-presized", "offmap"} {
			m := open(t, impl, newHeap(t), keys)
			testkit.Check(t, m.set(keys))
			if got := m.get(keys); got != n*(n+1)/2 {
				t.Errorf("%s: the values add up to %d", impl, got)
			}
			sums[m.get(keysFor(asStrings, numbers(0, 2*n, n)))+m.scan()] = true
			m.close()
		}
		if len(sums) != 1 {
			t.Errorf("a scan, and lookups of present and absent keys, add up to %v", sums)
		}
	}
}
