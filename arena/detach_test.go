package arena_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// detached returns what build made in an arena, once that has been overwritten.
func detached[T any](t *testing.T, build func(*arena.Arena) T) T {
	collectInBackground(t)
	a := arena.NewArena()
	v := arena.Detach(a, build(a))
	a.Reset()
	churn()
	return v
}

func TestDetachKeepsCyclesAndSharing(t *testing.T) {
	type graph struct {
		id       *int // found before the node that it lies in
		a, b     *node
		low, top []node
		array    *[2]node
	}
	g := detached(t, func(a *arena.Arena) graph {
		n, s := arena.NewFrom(a, node{id: 7}), arena.MakeSlice[node](a, 5, 9)
		n.left, n.right = n, &s[2]
		s[4] = node{left: n, id: 4}
		return graph{&n.id, n, n, s[:3], s[2:], (*[2]node)(s[1:3])}
	})
	if g.a != g.b || g.a.left != g.a || g.id != &g.a.id || *g.id != 7 {
		t.Errorf("pointers lost their sharing: %+v", g)
	}
	if &g.low[2] != &g.top[0] || g.a.right != &g.top[0] || &g.array[0] != &g.low[1] || g.top[2].left != g.a {
		t.Errorf("slices lost their sharing: %+v", g)
	}
	if cap(g.low) != 3 || cap(g.top) != 3 {
		t.Errorf("capacities are %d and %d", cap(g.low), cap(g.top))
	}
}

func TestDetachGoesThroughHeapSlicesMapsAndInterfaces(t *testing.T) {
	type secret struct{ text string }
	build := func(a *arena.Arena) any {
		text := arena.NewString(a, "text")
		return map[any]any{
			text:         []string{text},
			secret{text}: arena.Box(a, secret{text}),
			"pointer":    [1]*secret{arena.NewFrom(a, secret{text})},
			"nested":     arena.Append(a, []any(nil), any(map[string]int{text: 1}), nil, 1.5),
			"empty":      []any{arena.MakeSlice[int](a, 0, 4), []int(nil), text[:0], arena.New[struct{}](a)},
		}
	}
	if got, want := detached(t, build), build(nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDetachLeavesItsArgumentAlone(t *testing.T) {
	a := arena.NewArena()
	n := arena.New[node](a)
	list, table := []*node{n}, map[float64]any{math.NaN(): n}
	table[1] = table
	gotList, gotTable := arena.Detach(a, list), arena.Detach(a, table)
	if list[0] != n || gotList[0] == n || len(gotTable) != 2 {
		t.Errorf("got %v from %v, and %d entries", gotList, list, len(gotTable))
	}
	if inner, outer := reflect.ValueOf(gotTable[1]).Pointer(), reflect.ValueOf(gotTable).Pointer(); inner != outer || outer == reflect.ValueOf(table).Pointer() {
		t.Error("a map that holds itself was not copied as one")
	}
}

func TestDetachSharesWhatIsOutside(t *testing.T) {
	type value struct {
		when  time.Time
		err   error
		addr  netip.Addr
		heap  *node
		pipe  chan int
		names []string
		table map[int]int
	}
	want := value{time.Now(), io.EOF, netip.MustParseAddr("fe80::1%zone"), new(node), make(chan int), []string{"x"}, map[int]int{}}
	got := detached(t, func(a *arena.Arena) *value { return arena.NewFrom(a, want) })
	want.table[1] = 1
	if !got.when.Equal(want.when) || got.when.Location() != want.when.Location() || !errors.Is(got.err, io.EOF) ||
		got.addr != want.addr || got.heap != want.heap || got.pipe != want.pipe ||
		&got.names[0] != &want.names[0] || len(got.table) != 1 {
		t.Errorf("got %+v, want %+v", *got, want)
	}
	if arena.Detach(nil, want.heap) != want.heap {
		t.Error("a nil arena made a copy")
	}
}

func TestDetachADeepList(t *testing.T) {
	checkList(t, detached(t, func(a *arena.Arena) *node { return buildList(a, 20_000) }), 20_000)
}

func TestDetachedContainersLiveOnTheHeap(t *testing.T) {
	type all struct {
		*arena.Buffer
		keys  *arena.Slice[*node]
		table *arena.Map[*node, int]
	}
	var source *arena.Arena
	v := detached(t, func(a *arena.Arena) *all {
		source = a
		v := arena.NewFrom(a, all{arena.NewBuffer(a), arena.NewSlice[*node](a), arena.NewMap[*node, int](a)})
		for i := range 21 {
			v.keys.Append(arena.New[node](a))
			v.table.Set(v.keys.Values()[i], i)
		}
		v.table.Delete(v.keys.Values()[0])
		fmt.Fprint(v, "old")
		return v
	})
	for i := 21; i < 100; i++ {
		v.keys.Append(new(node))
		v.table.Set(v.keys.Values()[i], i)
	}
	for i, k := range v.keys.Values() {
		if got, ok := v.table.Get(k); got != i || ok != (i > 0) {
			t.Fatalf("key %d has %d, %v", i, got, ok)
		}
	}
	if fmt.Fprint(v, " and new"); v.String() != "old and new" || source.Stats().Used != 0 {
		t.Errorf("the buffer holds %q, and the arena %+v", v.String(), source.Stats())
	}
}

func TestDetachAndUntypedPointers(t *testing.T) {
	p := detached(t, func(a *arena.Arena) *atomic.Pointer[[]int] {
		p := arena.New[atomic.Pointer[[]int]](a)
		p.Store(arena.NewFrom(a, arena.Append(a, []int(nil), 1, 2)))
		return p
	})
	if got := *p.Load(); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("an atomic.Pointer leads to %v", got)
	}
	type raw struct{ data unsafe.Pointer }
	a := arena.NewArena()
	testkit.WantPanic(t, "raw.data is an unsafe.Pointer", func() { arena.Detach(a, raw{a.Alloc(8, 8)}) })
}

func TestDetachSlogValues(t *testing.T) {
	got := detached(t, func(a *arena.Arena) slog.Attr {
		attrs := arena.Append(a, []slog.Attr(nil), slog.String("k", arena.NewString(a, "hello, world")), slog.Int("n", 7))
		return slog.Attr{Key: "group", Value: slog.GroupValue(attrs...)}
	})
	if want := "group=[k=hello, world n=7]"; got.String() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDetachASliceThatOutgrewItsStruct(t *testing.T) {
	type record struct {
		id     int64
		inline [3000]byte
	}
	type both struct {
		r *record
		s []byte
	}
	for _, o := range []arena.Options{{}, {Checked: true}} {
		a := arena.NewArenaWith(o)
		arena.New[byte](a)
		r := arena.NewFrom(a, record{id: 1})
		v := both{r, arena.Append(a, r.inline[:], 9)}
		got, shared := arena.Detach(a, v), &v.s[0] == &r.inline[0]
		a.Reset()
		if got.r.id != 1 || addr(got.r)%8 != 0 || got.s[3000] != 9 || (&got.s[0] == &got.r.inline[0]) != shared {
			t.Errorf("%+v: id %d at %p, and the last byte is %d", o, got.r.id, got.r, got.s[3000])
		}
	}
}

func TestDetachKeepsOverlapOutsideTheArena(t *testing.T) {
	got := detached(t, func(a *arena.Arena) [2][]*node {
		s := []*node{arena.NewFrom(a, node{id: 1}), nil}
		return [2][]*node{s, s[1:]}
	})
	if got[0][0].id != 1 || &got[0][1] != &got[1][0] {
		t.Errorf("got %v", got)
	}
}

func TestPointersIntoAHeapSliceFollowItsCopy(t *testing.T) {
	type row struct {
		name   string
		inline [4]byte
		view   []byte
	}
	type table struct {
		byName map[string]*row // found before the rows
		rows   []row
		last   *string
		other  *row
	}
	other := new(row)
	got := detached(t, func(a *arena.Arena) table {
		rows := []row{{name: "static"}, {name: arena.NewString(a, "text")}}
		rows[1].view = rows[1].inline[1:3]
		return table{map[string]*row{"first": &rows[0]}, rows, &rows[1].name, other}
	})
	second := &got.rows[1]
	if *got.last != "text" || got.last != &second.name || got.byName["first"] != &got.rows[0] ||
		&second.view[0] != &second.inline[1] || got.other != other {
		t.Errorf("got %+v", got)
	}
}

func TestDetachOfManySlicesOfOneArrayIsLinear(t *testing.T) {
	const n = 1000
	rng := rand.New(rand.NewPCG(1, 2))
	for name, bounds := range map[string]func(i int) (lo, hi int){
		"suffixes": func(i int) (int, int) { return i, n },
		"prefixes": func(i int) (int, int) { return 0, i + 1 },
		"windows":  func(i int) (int, int) { return i / 2, i/2 + n/2 },
		"random":   func(int) (int, int) { lo := rng.IntN(n); return lo, lo + 1 + rng.IntN(n-lo) },
	} {
		a := arena.NewArena()
		for _, home := range []*arena.Arena{a, nil} {
			all, parts := arena.MakeSlice[*int](home, n, n), make([][]*int, n)
			starts := make([]int, n)
			for i := range n {
				lo, hi := bounds(i)
				all[i], parts[i], starts[i] = arena.NewFrom(a, i), all[lo:hi], lo
			}
			if bytes := testkit.Allocated(func() { parts = arena.Detach(a, parts) }); bytes > n*4096 {
				t.Errorf("%s: Detach allocated %d bytes a slice", name, bytes/n)
			}
			reset(a)
			for i, part := range parts {
				for j, p := range part {
					if *p != starts[i]+j {
						t.Fatalf("%s: element %d of slice %d is %d", name, j, i, *p)
					}
				}
			}
		}
	}
}

func TestDetachDoesNotPayForTheWholeArena(t *testing.T) {
	watching := arena.Pool{CheckOneIn: 1, OnEscape: func(arena.Escape) {}}
	for _, a := range []*arena.Arena{newChecked(arena.Options{}), watching.Get()} {
		const n = 1000
		bytes := testkit.Allocated(func() {
			for i := range n {
				kept := arena.NewFrom(a, node{id: i})
				m := a.Mark()
				arena.New[node](a)
				if a.Rewind(m); arena.Detach(a, kept) == kept {
					t.Fatalf("node %d was not copied", i)
				}
			}
		})
		if err := a.Audit(); err != nil || bytes > n*4096 {
			t.Errorf("%d bytes a call; %v", bytes/n, err)
		}
	}
}

func TestDetachFollowsARootOnTheHeap(t *testing.T) {
	type root struct {
		name  string
		self  *root
		other *root
	}
	a := arena.NewArena()
	clean := &root{name: "on the heap"}
	v := &root{name: arena.NewString(a, "abc"), other: clean}
	v.self = v
	got, boxed := arena.Detach(a, v), arena.Detach(a, any(v)).(*root)
	table := arena.NewMap[string, int](nil)
	table.Set(v.name, 1)
	copied := arena.Detach(a, table)
	copied.Delete("abc")
	copied.Set("d", 2)
	if _, ok := table.Get("abc"); !ok || table.Len() != 1 || arena.Detach(a, clean) != clean {
		t.Error("Detach changed its argument, or copied a value that does not lead into the arena")
	}
	reset(a)
	for _, r := range []*root{got, boxed} {
		if r == v || r.name != "abc" || r.self != r || r.other != clean {
			t.Errorf("got %+v", r)
		}
	}
}

func TestDetachTakesLittleMoreThanTheCopy(t *testing.T) {
	needsOptimiser(t)
	type item struct {
		next *item
		name string
	}
	const n = 100_000
	build := func(a *arena.Arena) (list *item) {
		for range n {
			list = arena.NewFrom(a, item{list, arena.NewString(a, "name")})
		}
		return list
	}
	a := arena.NewArena()
	list := build(a)
	onHeap := testkit.Allocated(func() { build(nil) })
	if got := testkit.Allocated(func() { list = arena.Detach(a, list) }); got > 4*onHeap {
		t.Errorf("Detach took %d bytes for values of %d", got, onHeap)
	}
}
