package arenajson

import (
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// These tests have no Limit. They hold the decoder's costs to encoding/json's.

// skipUnlessPoolsKeep skips a test that counts on the decoders' scratch memory
// being reused, or on the arena allocating nothing for itself.
func skipUnlessPoolsKeep(t *testing.T) {
	build, _ := debug.ReadBuildInfo()
	if arena.NewArena().Options().Checked || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the checker allocates, and the race detector empties pools")
	}
}

// heldBy returns how many bytes of the heap the result of f keeps alive.
func heldBy(f func() any) int64 {
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := live()
	defer runtime.KeepAlive(f())
	return live() - before
}

func TestKeepingALittleOfAResultHoldsLittle(t *testing.T) {
	type item struct {
		ID   string
		Note *string
		Tags []string
		Any  any
		Blob string
	}
	type page struct{ Items []*item }
	large := `{"ID":"id","Note":"` + strings.Repeat("n", 3000) + `","Tags":["a","b"],"Any":"` + strings.Repeat("a", 3000) + `","Blob":"` + strings.Repeat("b", 100) + `"},`
	doc := `{"Items":[` + strings.Repeat(large, 5) + `{"ID":"small","Note":"note","Tags":["x"],"Any":"any"},` + strings.Repeat(large, 5) + `{"Any":1.5}]}`
	mustDecode(t, Options{}, nil, doc, new(page))
	for name, part := range map[string]func(page) any{
		"a string":           func(p page) any { return p.Items[5].ID },
		"a pointer":          func(p page) any { return p.Items[5].Note },
		"a string in an any": func(p page) any { return p.Items[5].Any },
		"a number in an any": func(p page) any { return p.Items[11].Any },
		"a struct":           func(p page) any { return p.Items[5] },
	} {
		const n = 200
		held := heldBy(func() any {
			kept := make([]any, n)
			for i := range kept {
				var p page
				mustDecode(t, Options{}, nil, doc, &p)
				kept[i] = part(p)
			}
			return kept
		})
		if t.Logf("%s holds %d bytes", name, held/n); held/n >= 1000 {
			t.Error("that is too much")
		}
	}
}

func TestAnUnfinishedDocumentTakesAtMost64TimesItsSize(t *testing.T) {
	type Inner struct {
		A int
		kilobyte
	}
	const size = 400_000
	for _, b := range []bomb{
		bombFor[[]kilobyte]("large structs", array("{}", size)),
		bombFor[[]*kilobyte]("pointers", "["+array("{}", size)[1:]),
		bombFor[map[int]*kilobyte]("pointers in a map", object("{}", size/10)),
		bombFor[map[int]kilobyte]("a map", object("{}", size/10)),
		bombFor[map[int][]kilobyte]("short slices", object("[{},{}]", size/15)),
		bombFor[map[int]struct{ *Inner }]("embedded pointers", object(`{"A":1}`, size/15)),
		bombFor[map[int]map[int][15]int]("wide maps", object(`{"1":[]}`, size/15)),
		bombFor[any]("maps in an any", array(`{"":{"":{"":0}}}`, size)),
	} {
		data := []byte(b.doc[:len(b.doc)-1])
		for _, a := range []*arena.Arena{nil, arena.NewArena()} {
			dst := reflect.New(b.plain)
			var err error
			took := testkit.Allocated(func() { err = Unmarshal(a, data, dst.Interface()) }) / int64(len(data))
			if t.Logf("%s: %d times", b.name, took); err == nil || !dst.Elem().IsZero() || took >= 64 && !a.Options().Checked {
				t.Errorf("error %v", err)
			}
		}
	}
}

func TestALongArrayHoldsLittleMoreThanItsSize(t *testing.T) {
	skipUnlessPoolsKeep(t)
	for _, typ := range []reflect.Type{reflect.TypeFor[struct{ A, B int64 }](), reflect.TypeFor[struct{ A *int }](), reflect.TypeFor[record]()} {
		const n = 70_000
		doc := array("{}", 3*(n-1))
		for _, a := range []*arena.Arena{nil, arena.NewArena()} {
			mustDecode(t, Options{}, nil, "[]", reflect.New(reflect.SliceOf(typ)).Interface())
			ratio := float64(heldBy(func() any {
				dst := reflect.New(reflect.SliceOf(typ)).Interface()
				mustDecode(t, Options{}, a, doc, dst)
				return []any{a, dst}
			})) / float64(n*typ.Size())
			if t.Logf("%v: %.2f times", typ, ratio); ratio > 1.5 {
				t.Error("that is too much")
			}
		}
	}
}

func TestAResultOnTheHeapHoldsAboutWhatEncodingJSONsDoes(t *testing.T) {
	for doc, typ := range map[string]reflect.Type{
		array("[{},{}]", 4000): reflect.TypeFor[[][]kilobyte](),
		array("{"+strings.Repeat(`"":null,`, 100)+`"":null}`, 1e6): reflect.TypeFor[any](),
	} {
		data := []byte(doc)
		held := func(unmarshal func([]byte, any) error) int64 {
			return heldBy(func() any {
				dst := reflect.New(typ).Interface()
				if err := unmarshal(data, dst); err != nil {
					t.Fatal(err)
				}
				return []any{dst, data}
			})
		}
		if got, want := held(func(data []byte, v any) error { return Unmarshal(nil, data, v) }), held(json.Unmarshal); got > want*3/2 {
			t.Errorf("%.20s holds %d bytes, against %d", doc, got, want)
		}
	}
}

func TestPointersThatLieInTheArenaAreNotRecordedForDetach(t *testing.T) {
	skipUnlessPoolsKeep(t)
	type Meta struct{ A, B *int }
	a, data := arena.NewArena(), []byte(array(`{"A":null,"B":null}`, 1e6))
	took := testkit.Allocated(func() {
		if err := Unmarshal(a, data, new([]struct{ *Meta })); err != nil {
			t.Fatal(err)
		}
	})
	if used := a.Stats().Used; took > 2*used {
		t.Errorf("allocated %d bytes for %d in the arena", took, used)
	}
}

func TestLongSlicesInsideEachOtherAreCountedInLinearTime(t *testing.T) {
	type node struct {
		Kids []node
		_    [longSlice]byte
	}
	data := []byte(strings.Repeat(`{"Kids":[{},`, 100) + `{"x":"` + strings.Repeat("x", 100_000) + `"}` + strings.Repeat("]}", 100))
	d, _ := newDecoder(nil, Options{})
	if err := d.unmarshal(data, new(node)); err != nil || d.counted == 0 || d.counted > (maxCounts+1)*int64(len(data)) {
		t.Errorf("passed over %d bytes of %d, error %v", d.counted, len(data), err)
	}
}

func TestDeepInputThatIsSkippedOrInvalidTakesLittleStack(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the GC would shrink the stacks
	deep := strings.Repeat(`{"Next":`, scan.MaxDepth-10)
	for doc, typ := range map[string]reflect.Type{
		`{"Unknown":` + deep + "1" + strings.Repeat("}", scan.MaxDepth-9): reflect.TypeFor[tree](),
		deep:                       reflect.TypeFor[tree](),
		deep + "{":                 reflect.TypeFor[any](),
		strings.Repeat("[", 9_990): reflect.TypeFor[any](),
	} {
		// On v2 encoding/json itself recurses to word a syntax error, so the decoder runs without that.
		decode := func() {
			d, _ := newDecoder(nil, Options{})
			dst := reflect.New(typ)
			d.root = planFor(dst.Type())
			d.setText([]byte(doc))
			defer func() {
				if recover() != nil && !d.isInvalid || d.valid() != strings.HasSuffix(doc, "}") {
					t.Errorf("%.20s: wrong about its validity", doc)
				}
			}()
			d.root.decode(d, d.root, addrOf(dst), 0)
		}
		const n = 50
		var before, after runtime.MemStats
		var decoded, exited sync.WaitGroup
		idle := make(chan struct{})
		runtime.ReadMemStats(&before)
		decoded.Add(n)
		for range n {
			exited.Go(func() {
				decode()
				decoded.Done()
				<-idle
			})
		}
		decoded.Wait()
		runtime.ReadMemStats(&after)
		close(idle)
		exited.Wait()
		if each := (int64(after.StackInuse) - int64(before.StackInuse)) / n; each > 256<<10 {
			t.Errorf("%.20s into %v: %d bytes of stack", doc, typ, each)
		}
	}
}

func TestFindingAKeyTakesFewProbesAtAnyWidth(t *testing.T) {
	for _, format := range []string{"question_%04d_response", "вопрос_%04d_ответ", "%d", "a_long_prefix_of_several_words_%d_and_a_long_suffix"} {
		for _, width := range []int{30, 300, 3000} {
			all := make([]field, width)
			for i := range all {
				all[i].Name = fmt.Sprintf(format, i)
			}
			m, probes := newMembers(all, 0), 0
			for i := range all {
				if m.lookup(strings.ToUpper(all[i].Name)) != &all[i] || m.lookup("é"+all[i].Name) != nil {
					t.Fatalf("the wrong field for %s", all[i].Name)
				}
				for slot, _ := m.slot(all[i].Name); m.table[slot] != nil; slot = (slot + 1) % len(m.table) {
					probes++
				}
			}
			if probes > 4*width {
				t.Errorf("%d names like %s take %d probes", width, format, probes)
			}
		}
	}
}

func TestTheStringOptionOnARecursivePointerIsNotDelegated(t *testing.T) {
	type chain struct {
		Next *chain `json:",string"` //nolint:staticcheck // the option is misplaced on purpose
	}
	if how := agreeAs[chain](t, strings.Repeat(`{"Next":`, 9000)+"null"+strings.Repeat("}", 9000)); how != direct {
		t.Errorf("it was %s", how)
	}
}

// damaged returns doc with a part cut off, replaced or repeated.
func (g *generator) damaged(doc string) string {
	i := g.IntN(len(doc))
	switch g.IntN(5) {
	case 0:
		return doc[:i]
	case 1:
		return doc[:len(doc)-1]
	case 2:
		return doc[:i] + pick(g, []string{`"`, "]", "}", ":", "\x00", "1e999", `"a"`}) + doc[i+1:]
	case 3:
		return doc[:i] + strings.Repeat(doc[i:min(len(doc), i+1+g.IntN(20))], 500) + doc[i:]
	}
	return doc
}

// The decoder may take 64 times the text before it finds a syntax error. For valid
// JSON it allows a little for each byte too, since it asks encoding/json about some
// values one by one, and since short slices start with room to grow.
func TestGeneratedTypesAndDamagedDocumentsAllocateAboutWhatEncodingJSONDoes(t *testing.T) {
	skipUnlessPoolsKeep(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the GC would empty the pools
	seeds := uint64(300)
	if testing.Short() {
		seeds = 100
	}
	var ours, theirs int64
	for seed := range seeds {
		g := newGenerator(seed)
		elem := g.typ(1 + g.IntN(3))
		if g.oneIn(3) { // which makes a little text ask for much memory
			elem = reflect.StructOf([]reflect.StructField{{Name: "A", Type: elem}, {Name: "Pad", Type: reflect.TypeFor[kilobyte]()}})
		}
		typ, docs := reflect.SliceOf(elem), make([]string, 20)
		for i := range docs {
			for !json.Valid([]byte(docs[i])) {
				docs[i] = g.document(elem)
			}
		}
		data := []byte(g.damaged("[" + strings.Join(slices.Repeat(docs, 1+g.IntN(5)), ",") + "]"))
		cost := func(unmarshal func([]byte, any) error) int64 {
			_ = unmarshal(data, reflect.New(typ).Interface()) // fills the caches
			return testkit.Allocated(func() { _ = unmarshal(data, reflect.New(typ).Interface()) })
		}
		got, want := cost(func(data []byte, v any) error { return Unmarshal(nil, data, v) }), cost(json.Unmarshal)
		allowed := want + 64*int64(len(data))
		if json.Valid(data) {
			allowed = 2*want + 16*int64(len(data))
			ours, theirs = ours+got, theirs+want
		}
		if got > allowed+4096 {
			t.Errorf("seed %d: %d bytes against %d, for %d bytes into %v: %.200s", seed, got, want, len(data), typ, clip(string(data)))
		}
		if seed%20 == 0 {
			runtime.GC()
		}
	}
	if t.Logf("valid documents took %d bytes in all, against %d", ours, theirs); ours > theirs {
		t.Error("that is more than encoding/json")
	}
}
