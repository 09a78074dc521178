package arena_test

import (
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func newChecked(o arena.Options) *arena.Arena {
	o.Checked = true
	return arena.NewArenaWith(o)
}

var intSink int

func TestStaleAccessFaults(t *testing.T) {
	needsFaults(t)
	type value struct {
		id    int32
		next  *node
		name  string
		list  []int
		call  func()
		err   error
		table map[int]int
	}
	inBothModes(t, func(t *testing.T, o arena.Options) {
		o.Checked = true
		pool := arena.Pool{Options: o}
		for _, release := range []func(*arena.Arena, arena.Mark){
			rewind,
			func(a *arena.Arena, _ arena.Mark) { a.Reset() },
			func(a *arena.Arena, _ arena.Mark) { pool.Put(a) },
		} {
			a := pool.Get()
			a.Keep(io.EOF)
			m := a.Mark()
			n, text, big := arena.New[int](a), arena.NewString(a, "text"), arena.MakeSlice[byte](a, 70_000, 70_000)
			v := arena.NewFrom(a, value{id: 1, name: "name", err: io.EOF})
			release(a, m)
			churn() // the GC must be content with all of it
			for i, use := range []func(){
				func() { intSink = *n }, func() { *n = 1 }, func() { intSink = int(text[0]) }, func() { big[69_999] = 1 },
				func() { intSink = v.next.id }, func() { intSink = int(v.name[0]) }, func() { v.list[0] = 1 },
				func() { v.call() }, func() { intSink = len(v.err.Error()) }, func() { intSink = len(v.table) },
			} {
				if got := testkit.PanicOf(use); !strings.Contains(got, "invalid memory address") {
					t.Errorf("use %d: %q, want a fault", i, got)
				}
			}
			if uint32(v.id) != 0xdbdbdbdb {
				t.Errorf("a stale field reads %#x", v.id)
			}
		}
	})
}

func TestCheckedArenaNeverReusesMemory(t *testing.T) {
	a, seen := newChecked(arena.Options{}), map[any]bool{}
	for range 100 {
		m := a.Mark()
		seen[arena.New[node](a)], seen[arena.New[int](a)] = true, true
		rewind(a, m)
		seen[arena.New[node](a)], seen[arena.New[int](a)] = true, true
		reset(a)
	}
	if len(seen) != 400 {
		t.Errorf("400 values had %d addresses", len(seen))
	}
}

func TestMappingsStayBounded(t *testing.T) {
	needsFaults(t)
	if testing.Short() {
		t.Skip("seals tens of thousands of pages")
	}
	before := mappings(t)
	a, live := newChecked(arena.Options{}), newChecked(arena.Options{})
	stale := make([]*int, 12_000)
	for i := range stale {
		stale[i] = arena.New[int](a)
		arena.MakeSlice[byte](live, 1, os.Getpagesize()) // keeps the sealed pages apart
		sink = append(sink, make([]byte, os.Getpagesize()))
		reset(a)
	}
	sink = nil
	if grew := mappings(t) - before; grew > 9000 {
		t.Errorf("%d more mappings", grew)
	}
	if testkit.PanicOf(func() { intSink = *stale[len(stale)-1] }) == "" {
		t.Error("the latest stale value does not fault")
	}
	if *stale[0]&0xffff != 0xdbdb {
		t.Errorf("the oldest reads %#x, want poison", *stale[0])
	}
}

func TestValuesBeyondThePageBudgetStillFault(t *testing.T) {
	needsFaults(t)
	a := newChecked(arena.Options{})
	ints := make([]*int, 10_000)
	for i := range ints {
		ints[i] = arena.NewFrom(a, i)
	}
	if held := a.Stats().Held; held > arena.PageBudget+1<<20 || *ints[4000] != 4000 {
		t.Errorf("Held is %d, and a value reads %d", held, *ints[4000])
	}
	reset(a)
	for _, i := range []int{0, 2000, 5000, 9999} {
		testkit.WantPanic(t, "invalid memory address", func() { intSink = *ints[i] })
	}
}

func TestRecursionKeepsToThePageBudget(t *testing.T) {
	a := newChecked(arena.Options{})
	var grow func(depth int)
	grow = func(depth int) {
		if arena.NewString(a, "x"); depth > 0 {
			grow(depth - 1)
			grow(depth - 1) // every value has a stack of its own
		}
	}
	// Past the budget, each short stack takes a page, which on wasm is 64 KiB.
	const values, shortStacks = 1 << 15, 1 << 8
	pages := arena.PageBudget + shortStacks*int64(os.Getpagesize())
	before := testkit.HeapInUse()
	grow(14)
	if grew := testkit.HeapInUse() - before; grew > 3*pages+values*512 {
		t.Errorf("the values take %d MiB", grew>>20)
	}
	if a.Reset(); a.Sites() != 0 {
		t.Errorf("%d stacks outlive the Reset", a.Sites())
	}
}

func TestEscapesOfSeveralCyclesAreOneGroup(t *testing.T) {
	a := newChecked(arena.Options{})
	var stale []*node
	for range 3 {
		stale = append(stale, arena.New[node](a))
		reset(a)
	}
	if got := a.Escapes(); len(got) != 1 || got[0].Count != 3 {
		t.Errorf("got %v", got)
	}
	runtime.KeepAlive(stale)
}

//go:noinline
func leakSome(a *arena.Arena) (nodes []*node, bytes []*byte, list []int) {
	for i := range 30 {
		n, b := arena.New[node](a), arena.New[byte](a)
		if i%6 == 0 {
			nodes = append(nodes, n)
		}
		if i%10 == 0 {
			bytes = append(bytes, b)
		}
	}
	return nodes, bytes, arena.MakeSlice[int](a, 8, 8)[5:]
}

func TestEscapesAreGroupedBySite(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, release := range []func(*arena.Arena, arena.Mark){
			rewind,
			func(a *arena.Arena, _ arena.Mark) { a.Reset() },
			func(a *arena.Arena, _ arena.Mark) { a.Free() },
		} {
			a := newChecked(o)
			m := a.Mark()
			nodes, bytes, list := leakSome(a)
			if got := a.Escapes(); got != nil {
				t.Fatalf("live values escaped: %v", got)
			}
			release(a, m)
			got := a.Escapes()
			want := []arena.Escape{
				{Type: reflect.TypeFor[node](), Count: 5}, {Type: reflect.TypeFor[byte](), Count: 3},
				{Type: reflect.TypeFor[[]int](), Count: 1},
			}
			if len(got) != len(want) {
				t.Fatalf("got %v", got)
			}
			for i, e := range got {
				if e.Type != want[i].Type || e.Count != want[i].Count || !strings.HasSuffix(e.Stack[0].Function, "leakSome") {
					t.Errorf("got %v, want %d of %v from leakSome", e, want[i].Count, want[i].Type)
				}
			}
			if text := got[0].String(); !strings.Contains(text, "5 values of type arena_test.node are") || !strings.Contains(text, "checked_test.go:") {
				t.Errorf("prints as %s", text)
			}
			runtime.KeepAlive([]any{nodes, bytes, list})
			if got := a.Escapes(); got != nil {
				t.Errorf("once dropped: %v", got)
			}
		}
	})
}

func TestCorrectProgramHasNoEscapes(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := newChecked(o)
		var neighbours []*byte // tiny heap objects, which the runtime packs together
		var cache sync.Pool
		kept := func() *node {
			m := arena.NewMap[string, any](a)
			for i := range 100 {
				neighbours = append(neighbours, new(byte))
				m.Set(arena.NewString(a, strconv.Itoa(i)), arena.Box(a, byte(i)))
			}
			a.Keep(m)
			a.Mark()
			m.Set("grown", arena.NewSlice[int](a))
			cache.Put(m)
			return arena.Detach(a, buildList(a, 10))
		}()
		a.Reset()
		if got := a.Escapes(); got != nil {
			t.Error(got)
		}
		checkList(t, kept, 10)
		runtime.KeepAlive(neighbours)
	})
}

// hide stores a heap pointer behind a call, where quarryvet cannot see it.
func hide(n *node) { n.right = new(node) }

func store[T any](p *T, v T) { *p = v }

func TestVerifyNamesEachHiddenPointer(t *testing.T) {
	type row struct {
		cells [2]struct{ text string }
		list  []int
		value any
		call  func()
		table map[int]int
	}
	a := newChecked(arena.Options{Untraced: true})
	hide(arena.New[node](a))
	r, n := &arena.MakeSlice[row](a, 3, 3)[2], 1000
	store(r, row{list: make([]int, 1), value: addr(r), call: func() { n++ }, table: map[int]int{}})
	store(&r.cells[1].text, strconv.Itoa(n))
	store(&arena.New[node](a).left, arena.New[node](arena.NewArena()))

	err := a.Verify()
	if err == nil {
		t.Fatal("Verify found nothing")
	}
	for _, want := range []string{
		"node.right (*arena_test.node)", "node.left", "row.cells[1].text (string)", "row.list", "row.value", "row.call", "row.table",
		"TestVerifyNamesEachHiddenPointer", "checked_test.go:", "Keep",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in:\n%v", want, err)
		}
	}
	before := a.Stats()
	testkit.WantPanic(t, "node.right", a.Reset)
	testkit.WantPanic(t, "node.right", a.Free)
	if a.Stats() != before {
		t.Error("a refused Reset or Free changed the arena")
	}
}

var static = node{id: 1}

func TestVerifyPassesWhatIsSafe(t *testing.T) {
	type config struct {
		names map[string][]*node
		err   error
	}
	a := newChecked(arena.Options{Untraced: true})
	deep, text := make([]node, 3), strconv.Itoa(12345)
	c := &config{map[string][]*node{text: {&deep[0]}}, errors.New("heap")}
	a.Keep(c)
	values := arena.NewSlice[any](a)
	values.Append(&static, "literal", 7, struct{}{}, hide, c, c.names, &deep[2], c.err, arena.New[node](a).left)
	values.Append(arena.Box(a, text[2:]), arena.Box(a, time.Now()), arena.Box(a, a.Mark()), values, arena.NewBuffer(a), nil)
	last := &values.Values()[values.Len()-1]
	m := a.Mark()
	*last = arena.New[node](a)
	rewind(a, m)
	if err := a.Verify(); err != nil {
		t.Error(err)
	}

	traced := newChecked(arena.Options{})
	hide(arena.New[node](traced))
	if err := traced.Verify(); err != nil {
		t.Errorf("a default arena: %v", err)
	}
}

func TestKeepingAnUntracedValueDoesNotExposeItsPointers(t *testing.T) {
	a := newChecked(arena.Options{Untraced: true})
	n := arena.New[node](a)
	hide(n)
	if a.Keep(n); a.Verify() == nil {
		t.Error("Verify found nothing")
	}
}

func TestUseAfterPutPanics(t *testing.T) {
	pool := arena.Pool{Options: arena.Options{Checked: true}}
	a := pool.Get()
	put(&pool, a)
	testkit.WantPanic(t, "after Pool.Put", func() { arena.New[int](a) })
}

// The race detector sees no race here: the check itself orders the calls.
func TestConcurrentUseIsReported(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("calls cannot overlap on one thread")
	}
	a := newChecked(arena.Options{})
	a.Reset()
	var message atomic.Pointer[string]
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for i := 0; i < 5e6 && message.Load() == nil; i++ {
				if got := testkit.PanicOf(func() { arena.New[node](a); a.Reset() }); got != "" {
					message.Store(&got)
				}
			}
		})
	}
	wg.Wait()
	if got := message.Load(); got == nil || !strings.Contains(*got, "concurrent use") {
		t.Errorf("got %v", got)
	}
}

func TestQuarrycheckTagChecksEveryArena(t *testing.T) {
	var a arena.Arena
	n := arena.New[node](&a)
	reset(&a)
	if got := len(a.Escapes()) > 0; got != arena.CheckAll {
		t.Errorf("escapes reported: %v; tag set: %v", got, arena.CheckAll)
	}
	runtime.KeepAlive(n)
}

func TestGrowthBetweenMarksIsLinear(t *testing.T) {
	watching := arena.Pool{CheckOneIn: 1, OnEscape: func(arena.Escape) {}}
	for _, a := range []*arena.Arena{newChecked(arena.Options{}), watching.Get()} {
		var out []byte
		for len(out) < 200_000 {
			a.Rewind(a.Mark())
			out = arena.Append(a, out, make([]byte, 500)...)
		}
		if s := a.Stats(); s.Held > 5*s.Used+int64(s.Chunks*os.Getpagesize()) {
			t.Errorf("%+v", s)
		}
	}
}

func TestRewoundGrowthOfALargeSliceIsPoisoned(t *testing.T) {
	a := newChecked(arena.Options{})
	s := arena.Append(a, arena.MakeSlice[node](a, 999, 999), node{id: 1})
	m := a.Mark()
	stale := arena.Append(a, s[:cap(s)], node{id: 2})
	rewind(a, m)
	fresh := arena.Append(a, s[:cap(s)], node{id: 3})
	if id := stale[cap(s)].id; id&0xffff != 0xdbdb || s[999].id != 1 || fresh[cap(s)].id != 3 || a.Audit() != nil {
		t.Errorf("the stale element reads %#x; %v", id, a.Audit())
	}
}

func TestVerifySearchesKeptValuesSafely(t *testing.T) {
	a := newChecked(arena.Options{Untraced: true})
	old := arena.NewFrom[any](a, 1)
	reset(a)
	beyond := []*node{nil, new(node)}
	a.Keep(old) // its interface is poisoned
	a.Keep(beyond[:1])
	store(arena.New[*node](a), beyond[1])
	store(arena.New[unsafe.Pointer](a), a.Alloc(0, 4096))
	if err := a.Verify(); err != nil {
		t.Error(err)
	}
}

func TestAbandonedContainerIsNoEscape(t *testing.T) {
	a := newChecked(arena.Options{})
	s, table, b := arena.NewSlice[int](a), arena.NewMap[int, int](a), arena.NewBuffer(a)
	m := a.Mark()
	s.Append(1)
	table.Set(1, 1)
	if err := b.WriteByte(1); err != nil {
		t.Fatal(err)
	}
	if a.Rewind(m); a.Escapes() != nil {
		t.Error(a.Escapes())
	}
}
