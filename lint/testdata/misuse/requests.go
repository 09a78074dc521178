package misuse

import (
	"context"
	"io"
	"reflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

func copiedSlice(a *arena.Arena, s []int) int {
	c := arena.SliceOf(a, s[:1]...)
	a.Reset()
	return c[0] // want `c is used after the Reset`
}

func heapPointerInACopiedSlice() {
	a := arena.NewArenaWith(arena.Options{Untraced: true})
	arena.SliceOf(a, new(int)) // want `a heap pointer`
}

func runTimeTypes(a *arena.Arena, t *arena.Type) {
	v := arena.MakeSliceValue(a, reflect.TypeFor[[]int](), 1, 1)
	p := a.AllocType(t, 1)
	q := a.ReallocType(t, a.AllocType(t, 1), 1, 2)
	a.Reset()
	v.Index(0)     // want `v is used after the Reset`
	*(*int)(p) = 1 // want `is used after the Reset`
	*(*int)(q) = 1 // want `is used after the Reset`
}

func stableCopyMadeTooLate(a, other *arena.Arena) string {
	s := arena.NewString(a, "x")
	a.Reset()
	return arena.Concat(other, s, "y") // want `s is used after the Reset`
}

func resetOfTheRequestsArena(ctx context.Context) int {
	a := arena.FromContext(ctx)
	p := arena.New[int](a)
	a.Reset()
	return *p // want `p is used after the Reset`
}

type order struct {
	ID    int
	Lines []struct{ Count int }
	Ship  struct{ To *string }
}

func decodedAndReturned(data []byte) (*order, error) {
	a := pool.Get()
	defer pool.Put(a)
	var o order
	if err := arenajson.Unmarshal(a, data, &o); err != nil {
		return nil, err
	}
	return &o, nil // want `^what Unmarshal decoded is returned past the deferred Put on line \d+; return a copy made with arena.Detach, or leave the release to the caller$`
}

func decodedFieldsAfterReset(a *arena.Arena, r io.Reader) {
	var o order
	_ = arenajson.Options{UseNumber: true}.UnmarshalRead(a, r, &o)
	a.Reset()
	print(o.Lines[0].Count) // want `^o.Lines is used after the Reset`
	print(*o.Ship.To)       // want `^o.Ship.To is used after the Reset`
}

var lastOrders []order

func decodedIntoAGlobal(a *arena.Arena, data []byte) {
	defer a.Reset()
	var orders []order
	_ = arenajson.Unmarshal(a, data, &orders)
	lastOrders = orders // want `what Unmarshal decoded is stored in the global lastOrders past the deferred Reset`
}

func streamedAfterReset(a *arena.Arena, r io.Reader) {
	var o, p order
	dec := arenajson.NewDecoder(a, r)
	dec.UseNumber()
	_ = dec.Decode(&o)
	_ = arenajson.Options{}.NewDecoder(a.Fork(), r).Decode(&p)
	a.Reset()
	print(o.Lines[0].Count) // want `^o.Lines is used after the Reset`
	print(p.Lines[0].Count) // want `^p.Lines is used after the Reset`
}

func freedOnOnePathOnly(keep bool) *int {
	a := pool.Get()
	defer pool.Put(a)
	n := arena.New[int](a)
	if keep {
		a.Free()
		return n
	}
	return n // want `n is returned past the deferred Put`
}

func freedArenaAfterPut() {
	a := pool.Get()
	a.Free()
	pool.Put(a)
	arena.New[int](a) // want `a is used after the Put`
}
