package arena_test

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// compareMaps runs ops, two bytes each, on a Map and on a builtin map.
func compareMaps[K comparable](t *testing.T, ops []byte, key func(byte) K) {
	m, want := arena.NewMap[K, int](arena.NewArena()), map[K]int{}
	for i := 0; i+1 < len(ops); i += 2 {
		switch k := key(ops[i+1]); ops[i] % 8 {
		case 0, 1, 2:
			m.Set(k, i)
			want[k] = i
		case 3, 4:
			m.Delete(k)
			delete(want, k)
		default:
			v, ok := m.Get(k)
			if wantV, wantOK := want[k]; v != wantV || ok != wantOK {
				t.Fatalf("Get(%v) = %d, %v, want %d, %v", k, v, ok, wantV, wantOK)
			}
		}
		if m.Len() != len(want) {
			t.Fatalf("Len is %d, want %d", m.Len(), len(want))
		}
	}
	var got, wantValues []int // each is unique, and finds NaNs too
	for k, v := range m.All() {
		if wantV, ok := want[k]; ok && v != wantV {
			t.Errorf("All yields %v: %d, want %d", k, v, wantV)
		}
		got = append(got, v)
	}
	for _, v := range want {
		wantValues = append(wantValues, v)
	}
	slices.Sort(got)
	slices.Sort(wantValues)
	if !slices.Equal(got, wantValues) {
		t.Errorf("All yields %v, want %v", got, wantValues)
	}
}

func FuzzMap(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(script(seed, 4<<seed))
	}
	float := func(b byte) float64 {
		return []float64{math.NaN(), 0, math.Copysign(0, -1), float64(b)}[min(b%16, 3)]
	}
	f.Fuzz(func(t *testing.T, ops []byte) {
		compareMaps(t, ops, func(b byte) int { return int(b) })
		compareMaps(t, ops, func(b byte) string { return strconv.Itoa(int(b % 20)) })
		compareMaps(t, ops, func(byte) struct{} { return struct{}{} })
		compareMaps(t, ops, float)
		compareMaps(t, ops, func(b byte) any {
			return []any{nil, int(b / 8), b / 8, strconv.Itoa(int(b)), float(b / 6), [2]any{b / 64, "x"}}[b%6]
		})
	})
}

func TestMapUpdatesAnEqualKey(t *testing.T) {
	m := arena.NewMap[float64, int](nil)
	m.Set(0, 1)
	m.Set(math.Copysign(0, -1), 2)
	for k, v := range m.All() {
		if !math.Signbit(k) || v != 2 || m.Len() != 1 {
			t.Errorf("%d entries, with %v: %d", m.Len(), k, v)
		}
	}
}

func TestMapPanicsOnAnUnhashableKey(t *testing.T) {
	m := arena.NewMap[any, int](arena.NewArena())
	testkit.WantPanic(t, "unhashable", func() { m.Get([]int{}) })
	testkit.WantPanic(t, "unhashable", func() { m.Set([]int{}, 1) })
	testkit.WantPanic(t, "unhashable", func() { m.Delete([]int{}) })
	if m.Len() != 0 {
		t.Errorf("Len is %d", m.Len())
	}
}

func TestMapChangesDuringIteration(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		const n = 200
		m := arena.NewMap[int, int](a)
		for k := range n {
			m.Set(k, 0)
		}
		seen := map[int]bool{}
		for k, v := range m.All() {
			if k >= n {
				continue
			}
			if seen[k] || seen[k^1] {
				t.Fatalf("%d was yielded twice, or after it was deleted", k)
			}
			if v != min(len(seen), 1) {
				t.Fatalf("%d has the old value %d", k, v)
			}
			if len(seen) == 0 {
				for k := range 20 * n { // grows it several times
					m.Set(k, 1)
				}
			}
			seen[k] = true
			m.Delete(k ^ 1)
		}
		if len(seen) != n/2 {
			t.Errorf("%d of %d were yielded", len(seen), n/2)
		}
	})
}

func TestMapChurnDoesNotGrowTheArena(t *testing.T) {
	a := arena.NewArena()
	m := arena.NewMap[int, int](a)
	var used int64
	for k := range 20_000 {
		if k == 200 {
			used = a.Stats().Used
		}
		m.Set(k, k)
		m.Delete(k - 100)
	}
	if a.Stats().Used != used || m.Len() != 100 {
		t.Errorf("Used went from %d to %d, with %d entries", used, a.Stats().Used, m.Len())
	}
}

func TestMapOfLargeEntriesFitsALimitOfWhatItUses(t *testing.T) {
	if bits.UintSize == 32 {
		t.Skip("padding can take a whole entry")
	}
	fill := func(a *arena.Arena) { arena.NewMap[int, [1000]int](a).Set(1, [1000]int{}) }
	free := arena.NewArena()
	fill(free)
	if !fits(func() { fill(arena.NewArenaWith(arena.Options{Limit: free.Stats().Used + 16})) }) {
		t.Errorf("the map uses %d bytes, and asks for more", free.Stats().Used)
	}
}

func TestMapDrainsOneKeyAtATime(t *testing.T) {
	const n = 100_000
	m := arena.NewMap[int, int](arena.NewArena())
	for i := range n {
		m.Set(i, i)
	}
	sum := 0
	for turn := 0; m.Len() > 0; turn++ {
		for k, v := range m.All() {
			m.Delete(k)
			sum += v
			break
		}
		if turn%1000 == 999 { // a deleted entry is used again, and must be found
			m.Set(-turn, 0)
		}
	}
	if want := int64(n) * (n - 1) / 2; sum != int(want) {
		t.Errorf("the values add up to %d, want %d", sum, want)
	}
}
