package arena_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sort"
	"strings"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
)

type Word struct {
	Text string
	Next *Word
}

func Example() {
	a := arena.NewArena()
	for _, line := range []string{"one two", "three four five"} {
		var last *Word
		for text := range strings.FieldsSeq(line) {
			last = arena.NewFrom(a, Word{text, last})
		}
		fmt.Println(last.Text, last.Next.Text)
		a.Reset() // the next line reuses this one's memory
	}
	// Output:
	// two one
	// five four
}

func ExampleBox() {
	a := arena.NewArena()
	s := arena.Append(a, sort.IntSlice(nil), 3, 1, 2)
	sort.Sort(arena.Box(a, s).(sort.Interface))
	fmt.Println(s)
	// Output: [1 2 3]
}

func ExampleDetach() {
	a := arena.NewArena()
	w := arena.NewFrom(a, Word{Text: arena.NewString(a, "loop")})
	w.Next = w

	kept := arena.Detach(a, w)
	a.Reset()
	fmt.Println(kept.Text, kept.Next == kept)
	// Output: loop true
}

func ExampleTry() {
	a := arena.NewArenaWith(arena.Options{Limit: 1 << 10})
	err := arena.Try(func() error {
		arena.MakeSlice[byte](a, 0, 1<<20)
		return nil
	})
	fmt.Println(errors.Is(err, quarry.ErrLimit))
	// Output: true
}

func ExampleArena_Mark() {
	a := arena.NewArena()
	kept := arena.NewString(a, "kept")

	m := a.Mark()
	arena.NewString(a, "a guess that did not work out")
	a.Rewind(m)

	fmt.Println(kept, a.Stats().Used)
	// Output: kept 4
}

func ExampleArena_Keep() {
	a := arena.NewArenaWith(arena.Options{Untraced: true})
	text := strings.Repeat("heap ", 2)
	a.Keep(text) // the GC does not see the next line's pointer
	w := arena.NewFrom(a, Word{Text: text})
	fmt.Println(w.Text)
	// Output: heap heap
}

var cache = map[string]*Word{}

func remember(w *Word) { cache["last"] = w }

func ExampleArena_Escapes() {
	a := arena.NewArenaWith(arena.Options{Checked: true})
	remember(arena.New[Word](a)) // the bug
	a.Reset()

	for _, e := range a.Escapes() {
		fmt.Println(e.Count, e.Type)
	}
	// Output: 1 arena_test.Word
}

func ExampleMap() {
	a := arena.NewArena()
	counts := arena.NewMap[string, int](a)
	for word := range strings.FieldsSeq("to be or not to be") {
		n, _ := counts.Get(word)
		counts.Set(word, n+1)
	}
	n, _ := counts.Get("be")
	fmt.Println(counts.Len(), n)
	// Output: 4 2
}

func ExamplePool() {
	pool := arena.Pool{Options: arena.Options{Limit: 1 << 20}}
	handle := func(request string) (string, error) {
		a := pool.Get()
		defer pool.Put(a)
		body := arena.NewBuffer(a)
		if _, err := body.ReadFrom(strings.NewReader(request)); err != nil {
			return "", err
		}
		return arena.Clone(body.String()), nil // the original dies at Put
	}
	fmt.Println(handle("hello"))
	// Output: hello <nil>
}

func ExampleStableString() {
	a := arena.NewArena()
	seen := map[string]bool{} // outlives the arena's values
	seen[arena.StableString(a, []byte("alice"))] = true
	seen[arena.Concat(a, "bob", "@", "example.com")] = true
	a.Reset()
	fmt.Println(seen)
	// Output: map[alice:true bob@example.com:true]
}

func ExampleSliceOf() {
	a := arena.NewArena()
	s := arena.SliceOf(a, 1, 2, 3)
	other := arena.SliceOf(a, s...)
	other[0] = 9
	fmt.Println(s, other)
	// Output: [1 2 3] [9 2 3]
}

// group stands in for errgroup.Group, from golang.org/x/sync.
type group struct {
	running sync.WaitGroup
	first   sync.Once
	err     error
}

func (g *group) Go(f func() error) {
	g.running.Go(func() {
		if err := f(); err != nil {
			g.first.Do(func() { g.err = err })
		}
	})
}

func (g *group) Wait() error {
	g.running.Wait()
	return g.err
}

func ExampleArena_Fork() {
	a := arena.NewArenaWith(arena.Options{Limit: 1 << 20})
	sizes := []int{100, 2 << 20}
	parts := arena.MakeSlice[[]byte](a, len(sizes), len(sizes))

	var g group // an errgroup.Group
	for i, size := range sizes {
		fork := a.Fork() // on the goroutine that owns a
		g.Go(func() error {
			return arena.Try(func() error { // or the limit's panic would end the process
				parts[i] = arena.MakeSlice[byte](fork, size, size)
				return nil
			})
		})
	}
	err := g.Wait() // the forks must be idle before a is reset

	fmt.Println(len(parts[0]), len(parts[1]), errors.Is(err, quarry.ErrLimit))
	a.Reset()
	// Output: 100 0 true
}

func ExampleFromContext() {
	var pool arena.Pool
	a := pool.Get()
	ctx := arena.NewContext(context.Background(), a)
	fmt.Println(arena.FromContext(ctx) == a)

	pool.Put(a)
	w := arena.New[Word](arena.FromContext(ctx)) // on the heap
	fmt.Println(arena.FromContext(ctx) == nil, w != nil)
	// Output:
	// true
	// true true
}

func ExampleMakeSliceValue() {
	a := arena.NewArena()
	words := arena.MakeSliceValue(a, reflect.TypeFor[[]Word](), 2, 2)
	words.Index(1).FieldByName("Text").SetString("second")
	fmt.Println(words)
	// Output: [{ <nil>} {second <nil>}]
}

func ExampleArena_AllocType() {
	t := arena.TypeOf(reflect.TypeFor[Word]()) // once, when a decoder first meets the type
	a := arena.NewArena()
	w := (*Word)(a.AllocType(t, 1))
	w.Text = "typed"
	fmt.Println(*w)
	// Output: {typed <nil>}
}
