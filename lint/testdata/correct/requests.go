package correct

import (
	"context"
	"encoding/json"
	"io"
	"time"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson"
)

func stableStrings(a *arena.Arena, b []byte) (string, string, string) {
	defer a.Reset()
	s := arena.NewString(a, b)
	return arena.StableString(a, s), arena.Concat(a, s, "!"), arena.Sprintf(a, "%q", s)
}

func stableStringsInAnUntracedArena(b []byte) {
	a := arena.NewArenaWith(arena.Options{Untraced: true})
	arena.SliceOf(a, arena.StableString(a, b), arena.Concat(a, "a", string(b)), arena.Sprintf(a, "%d", len(b)))
}

func sliceOfLeavesItsSourceAlone(a *arena.Arena) []int {
	defer a.Reset()
	s := make([]int, 1, 10)
	arena.SliceOf(a, s[:1]...)
	return s
}

func handlerKeepsItsValues(ctx context.Context, queue chan *int) {
	a := arena.FromContext(ctx)
	p := arena.New[int](a)
	a.Free()
	queue <- p
}

func contextOutlivesItsArena(ctx context.Context, p *arena.Pool) *int {
	a := p.Get()
	ctx = arena.NewContext(ctx, a)
	p.Put(a)
	return arena.New[int](arena.FromContext(ctx))
}

func freesBeforePut(p *arena.Pool) (before, after *int) {
	a := p.Get()
	defer p.Put(a)
	before = arena.New[int](a)
	a.Free()
	return before, arena.New[int](a)
}

func loanKeepsItsValues(ctx context.Context, p *arena.Pool) *int {
	loan := p.Lend(ctx, time.Second, true)
	defer loan.End(true)
	a := loan.Arena()
	n := arena.New[int](a)
	a.Free()
	return n
}

func asksWhetherReleased(a *arena.Arena) bool {
	n := arena.New[int](a)
	a.Reset()
	return decodekit.Released(a, unsafe.Pointer(n))
}

func resetsBetweenValues(a *arena.Arena, r io.Reader) (sum int) {
	for dec := arenajson.NewDecoder(a, r); dec.More(); a.Reset() {
		var o order
		if dec.Decode(&o) != nil {
			break
		}
		sum += o.Lines[0]
	}
	return sum
}

func decodesOnTheHeap(a *arena.Arena, r io.Reader, given *arenajson.Decoder) (o, p order) {
	defer a.Reset()
	_ = arenajson.NewDecoder(nil, r).Decode(&o)
	_ = given.Decode(&p)
	return o, p
}

type order struct {
	ID    int
	Name  string
	Lines []int
}

func keepsNumbersAndStrings(a *arena.Arena, data []byte) (int, string) {
	defer a.Reset()
	var o order
	_ = arenajson.Unmarshal(a, data, &o)
	return o.ID, o.Name
}

func detachesWhatWasDecoded(a *arena.Arena, data []byte, whole bool) *order {
	defer a.Reset()
	var o order
	_ = arenajson.Unmarshal(a, data, &o)
	if whole {
		return arena.Detach(a, &o)
	}
	o.Lines = arena.Detach(a, o.Lines)
	return &o
}

func zeroesTheDestinationForReuse(a *arena.Arena, documents [][]byte) (o order) {
	for _, data := range documents {
		_ = arenajson.Unmarshal(a, data, &o)
		print(o.Lines[0])
		a.Reset()
		o = order{}
	}
	return o
}

type nothingInTheArena struct {
	When    time.Time
	Raw     json.RawMessage
	Labels  map[string]string
	Skipped []int `json:"-"`
	private []int
}

func decodesNothingIntoTheArena(a *arena.Arena, data []byte) nothingInTheArena {
	defer a.Reset()
	var v nothingInTheArena
	_ = arenajson.Unmarshal(a, data, &v)
	return v
}
