package decodekit_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/internal/dev/testkit"
)

type order struct {
	_     [1500]byte // so that the fields lie in another page of the index than the start
	items []int
	next  *order
}

type job struct{ order *order }

// decode fills o from a, as a decoder would.
func decode(a *arena.Arena, o *order) *order {
	o.items = arena.Append(a, []int(nil), 1, 2, 3)
	decodekit.Wrote(a, unsafe.Pointer(o), unsafe.Sizeof(*o))
	return o
}

// followed reports whether Detach enters o, which it first makes lead into a.
func followed(a *arena.Arena, o *order) bool {
	o.items = arena.Append(a, []int(nil), 1)
	return arena.Detach(a, job{o}).order != o
}

var global order

func TestDetachEntersWhatADecoderWroteAndNothingElse(t *testing.T) {
	a := arena.NewArena()
	type outer struct {
		_      [3000]byte // so that the write lies in a later page of the index
		order  order
		beside []int
	}
	type all struct {
		direct, static, unrecorded, untouched *order
		boxed                                 any
		part, beside                          *[]int
		container                             *outer
	}
	v := all{
		direct:     decode(a, &order{next: decode(a, new(order))}),
		static:     decode(a, &global),
		unrecorded: &order{items: arena.Append(a, []int(nil), 1)},
		untouched:  decode(a, new(order)),
		boxed:      decode(a, new(order)),
		part:       &decode(a, new(order)).items,
		container:  new(outer),
	}
	v.untouched.items = nil
	decode(a, &v.container.order)
	other := &outer{beside: arena.Append(a, []int(nil), 1)}
	decode(a, &other.order)
	v.beside = &other.beside
	got := arena.Detach(a, v)
	reset(a)
	for i, items := range [][]int{got.direct.items, got.direct.next.items, got.static.items, got.boxed.(*order).items, *got.part,
		got.container.order.items} {
		if len(items) != 3 || items[2] != 3 {
			t.Errorf("list %d is %v after Reset", i, items)
		}
	}
	if got.unrecorded != v.unrecorded || got.untouched != v.untouched || got.beside != v.beside {
		t.Errorf("got %+v, want the rest shared with %+v", got, v)
	}
}

func TestRecordsEndWithTheirValues(t *testing.T) {
	for name, release := range map[string]func(*arena.Arena, arena.Mark){
		"Reset":  func(a *arena.Arena, _ arena.Mark) { a.Reset() },
		"Free":   func(a *arena.Arena, _ arena.Mark) { a.Free() },
		"Rewind": (*arena.Arena).Rewind,
	} {
		for _, n := range []int{1, 3, 1100} {
			a := arena.NewArena()
			m := a.Mark()
			var all []weak.Pointer[order]
			for range n {
				all = append(all, weak.Make(decode(a, new(order))))
			}
			release(a, m)
			runtime.GC()
			for i, p := range all {
				if p.Value() != nil {
					t.Fatalf("destination %d of %d is alive after %s", i, n, name)
				}
			}
			runtime.KeepAlive(a)
		}
	}
}

func TestRepeatsTakeNoMemory(t *testing.T) {
	a, orders := arena.NewArena(), make([]order, 3)
	before := testkit.HeapInUse()
	for i := range 200_000 {
		decodekit.Wrote(a, unsafe.Pointer(&orders[i%3]), unsafe.Sizeof(order{}))
	}
	if grown := testkit.HeapInUse() - before; grown > 100<<10 || !followed(a, &orders[1]) {
		t.Errorf("the heap grew by %d bytes, or a record was lost", grown)
	}
	if n := testing.AllocsPerRun(10, func() {
		reset(a)
		for i := range orders {
			decodekit.Wrote(a, unsafe.Pointer(&orders[i]), unsafe.Sizeof(order{}))
		}
	}); n != 0 && !a.Options().Checked {
		t.Errorf("%v allocations in a warm arena", n)
	}
}

func TestForksSeeEachOthersRecords(t *testing.T) {
	a := arena.NewArena()
	for range 3 {
		early, orders := decode(a, new(order)), make([]order, 4)
		var wg sync.WaitGroup
		for i := range orders {
			f := a.Fork().Fork()
			wg.Go(func() {
				for range 50 {
					m := f.Mark()
					decode(f, new(order))
					if arena.Detach(f, job{early}).order == early {
						t.Error("a fork does not see its parent's record")
					}
					f.Rewind(m)
				}
				decode(f, &orders[i])
			})
		}
		wg.Wait()
		for i := range orders {
			if !followed(a, &orders[i]) {
				t.Error("a parent does not see its fork's record")
			}
		}
		if reset(a); followed(a, early) || followed(a.Fork(), &orders[0]) {
			t.Error("a record outlived Reset")
		}
	}
}

// The model is a list of records for each arena, which a mark cuts by its length.
func TestRecordsFollowAModel(t *testing.T) {
	type member struct {
		*arena.Arena
		records []int
		marks   []arena.Mark
		lengths []int
	}
	r, orders := rand.New(rand.NewPCG(1, 2)), make([]order, 8)
	family := []*member{{Arena: arena.NewArena()}}
	for step := range 5000 {
		m, i := family[r.IntN(len(family))], r.IntN(len(orders))
		clear(orders)
		switch op := r.IntN(40); {
		case op == 0:
			reset(family[0].Arena)
			family = []*member{{Arena: family[0].Arena}}
		case op == 1:
			family = append(family, &member{Arena: m.Fork()})
		case op < 8:
			m.marks, m.lengths = append(m.marks, m.Mark()), append(m.lengths, len(m.records))
		case op < 15 && len(m.marks) > 0:
			k := r.IntN(len(m.marks))
			m.Rewind(m.marks[k])
			m.records, m.marks, m.lengths = m.records[:m.lengths[k]], m.marks[:k+1], m.lengths[:k+1]
		case op < 30:
			decode(m.Arena, &orders[i])
			m.records = append(m.records, i)
		default:
			want := false
			for _, m := range family {
				for _, recorded := range m.records {
					want = want || recorded == i
				}
			}
			if got := followed(m.Arena, &orders[i]); got != want {
				t.Fatalf("step %d: followed is %v", step, got)
			}
		}
	}
}
