package arenajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
)

// inArena reports whether the elements of s lie in a.
func inArena[T any](a *arena.Arena, s []T) bool { return decodekit.Contains(a, addrTo(&s[0]).p) }

// record has a value of each kind that needs memory.
type record struct {
	Name    string
	Escaped string
	Next    *record
	List    []int
	Bytes   []byte
	Raw     json.RawMessage
	Number  json.Number
	When    time.Time
	Any     any
	Labels  map[string]string
	Kept    keeper
	Text    textKeeper
}

func recordDoc(word string) string {
	return strings.ReplaceAll(`{"Name":"W","Escaped":"W\n","Next":{"Name":"W"},"List":[1,2,3],"Bytes":"AQID","Raw":["W"],"Number":1.5,`+
		`"When":"2020-01-01T00:00:00+05:45","Any":[1.5,"W",{"W":["W"]}],"Labels":{"W":"W"},"Kept":["W"],"Text":"W\t"}`, "W", word)
}

// reuse resets a, and fills it and the decoders' scratch memory with other values.
func reuse(t *testing.T, o Options, a *arena.Arena) {
	for range 50 {
		a.Reset()
		if err := o.UnmarshalRead(a, strings.NewReader(recordDoc("other")), new(record)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAWarmArenaTakesPointersSlicesAndBoxes(t *testing.T) {
	a := arena.NewArena()
	skipUnlessPoolsKeep(t)
	data := []byte(`{"Name":"a","Escaped":"\n","Next":{"List":[1,2,3,4,5,6,7,8,9]},"Bytes":"AQID","Raw":[],"Number":1,` +
		`"When":"2020-01-01T00:00:00Z","Any":[1.5,"a",[true,null]]}`)
	// Stable strings take a block from the heap now and then, which rounds down to none.
	for _, o := range []Options{{}, {ArenaStrings: true}} {
		dst := new(record)
		if n := testing.AllocsPerRun(100, func() {
			if err := o.Unmarshal(a, data, dst); err != nil {
				t.Fatal(err)
			}
			*dst = record{}
			a.Reset()
		}); n > 0 {
			t.Errorf("%+v: %v heap allocations", o, n)
		}
	}
}

func TestStringsOutliveTheArena(t *testing.T) {
	a := arena.NewArena()
	var r record
	if err := UnmarshalRead(a, strings.NewReader(recordDoc("first")), &r); err != nil {
		t.Fatal(err)
	}
	kept := []string{r.Name, r.Escaped, r.Next.Name, string(r.Number), r.Any.([]any)[1].(string), r.Labels["first"]}
	reuse(t, Options{}, a)
	if want := []string{"first", "first\n", "first", "1.5", "first", "first"}; !reflect.DeepEqual(kept, want) {
		t.Errorf("the strings became %q", kept)
	}
}

func TestMapKeysAndTheBytesOfMethodsOutliveTheArenaEvenWithArenaStrings(t *testing.T) {
	a, o := arena.NewArena(), Options{ArenaStrings: true}
	for _, doc := range []string{recordDoc("first"), `{"List":0,` + recordDoc("first")[1:]} {
		var r record
		_ = o.UnmarshalRead(a, strings.NewReader(doc), &r)
		inner := r.Any.([]any)[2].(map[string]any)
		reuse(t, o, a)
		_, inLabels := r.Labels["first"]
		if _, inAny := inner["first"]; !inAny || !inLabels || string(r.Kept.Raw) != `["first"]` || string(r.Text) != "first\t" {
			t.Errorf("keys found: %t and %t; kept %q and %q", inLabels, inAny, r.Kept.Raw, r.Text)
		}
	}
}

func TestARefusalInsideAKeyLeavesNothingOfTheArenaBehind(t *testing.T) {
	type target struct {
		Name string
		Map  map[string]string
	}
	a, dst := limited(8<<10), &target{Name: "default"}
	d, _ := newDecoder(a, Options{ArenaStrings: true})
	err := d.unmarshal([]byte(`{"Name":"first","Map":{"`+strings.Repeat("k", 10<<10)+`":""}}`), dst)
	if d.end(); !errors.Is(err, quarry.ErrLimit) || d.inArena.Room() > 0 {
		t.Errorf("the decoder keeps %d bytes of the arena; error %v", d.inArena.Room(), err)
	}
	if kept := arena.Detach(a, [1]*target{dst})[0]; decodekit.ContainsString(a, kept.Name) {
		t.Error("Detach left a string in the arena")
	}
}

func TestDetachedValuesOutliveTheArena(t *testing.T) {
	for _, o := range []Options{{}, {ArenaStrings: true}} {
		a := arena.NewArena()
		var got, want record
		_, _ = agree(t, o, a, recordDoc("first"), &got, &want)
		got = arena.Detach(a, got)
		if reuse(t, o, a); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: got %+v, want %+v", o, got, want)
		}
	}
}

func TestStringsOfEveryLengthAcrossTheEndsOfBlocks(t *testing.T) {
	var list []string
	for n := range decodekit.BlockSize + 20 {
		list = append(list, strings.Repeat("abcdefg", n)[:n], "", strings.Repeat("é", n%9))
	}
	doc, _ := json.Marshal(append(list, strings.Repeat("x", 4095), strings.Repeat("y", 4097)))
	for _, o := range []Options{{}, {ArenaStrings: true}} {
		for _, a := range []*arena.Arena{nil, arena.NewArena(), limited(testLimit / 2)} {
			_, _ = agree(t, o, a, string(doc), new([]string), new([]string))
			_, _ = agree(t, o, a, string(doc), new(any), new(any))
		}
	}
}

func TestValuesSurviveTheGarbageCollector(t *testing.T) {
	collectOften(t)
	for _, o := range []Options{{}, {ArenaStrings: true}} {
		// Only the arena refers to the strings, maps and zones.
		a := arena.NewArena()
		got := arena.MakeSlice[record](a, 300, 300)
		for i := range got {
			if err := o.Unmarshal(a, []byte(recordDoc(fmt.Sprint("word", i))), &got[i]); err != nil {
				t.Fatal(err)
			}
		}
		runtime.GC()
		runtime.GC()
		reuse(t, o, arena.NewArena())
		for i := range got {
			var want record
			if err := json.Unmarshal([]byte(recordDoc(fmt.Sprint("word", i))), &want); err != nil || !reflect.DeepEqual(got[i], want) {
				t.Fatalf("got %+v, want %+v, error %v", got[i], want, err)
			}
		}
	}
}

func TestAppendingToADecodedSliceLeavesItsNeighboursAlone(t *testing.T) {
	var got struct{ A, B [][]byte }
	const doc = `{"A":["AQ==","Ag==",[3],[4]],"B":[[5],"Bg=="]}`
	if err := (Options{ArenaStrings: true}).Unmarshal(arena.NewArena(), []byte(doc), &got); err != nil {
		t.Fatal(err)
	}
	for _, b := range append(got.A, nil, nil) {
		_ = append(b, 9, 9)
	}
	if text := fmt.Sprint(got); text != "{[[1] [2] [3] [4]] [[5] [6]]}" {
		t.Errorf("got %s", text)
	}
}

// witnessCalls counts the calls of the two methods below.
var witnessCalls int

type witness struct{}

func (*witness) UnmarshalJSON([]byte) error { witnessCalls++; return nil }

type textWitness struct{}

func (*textWitness) UnmarshalText([]byte) error { witnessCalls++; return nil }

func TestMethodsRunOnceAndNeverForInvalidJSON(t *testing.T) {
	const members = `{"A":1,"B":"b","C":{"k":1},"N":`
	for tail, want := range map[string]int{"1}": 3, "1": 0, "1}x": 0, "01}": 0, `""}`: 3} {
		var dst struct {
			A witness
			B textWitness
			C map[textWitness]int
			N int
		}
		witnessCalls = 0
		if err := Unmarshal(arena.NewArena(), []byte(members+tail), &dst); witnessCalls != want || (err == nil) != (tail == "1}") {
			t.Errorf("%s: %d calls, want %d; error %v", members+tail, witnessCalls, want, err)
		}
	}
}

// A method calls a function of the test's.
type method struct{ f func([]byte) error }

func (m *method) UnmarshalJSON(b []byte) error { return m.f(b) }

func TestAMethodMayChangeItsBytes(t *testing.T) {
	dst := struct {
		Before, After string
		M             method
	}{M: method{func(b []byte) error { clear(b[:cap(b)]); return nil }}}
	for _, value := range []string{"1", `"abc"`, array("1", 1000)} {
		if mustDecode(t, Options{}, nil, `{"Before":"a","M":`+value+`,"After":"b"}`, &dst); dst.Before != "a" || dst.After != "b" {
			t.Errorf("the strings are %q and %q", dst.Before, dst.After)
		}
	}
}

func TestAMethodMayDecodeIntoTheSameArena(t *testing.T) {
	a, o := arena.NewArena(), Options{ArenaStrings: true}
	var inner []string
	dst := struct {
		Before, After []string
		M             method
	}{M: method{func(b []byte) error { return o.Unmarshal(a, b, &inner) }}}
	err := o.Unmarshal(a, []byte(`{"Before":["a"],"M":["b","c"],"After":["d"]}`), &dst)
	if got := fmt.Sprint(dst.Before, inner, dst.After); err != nil || got != "[a] [b c] [d]" {
		t.Errorf("got %s, error %v", got, err)
	}
}

func TestAMethodsPanicGoesOn(t *testing.T) {
	defer func() {
		if v := recover(); v != "boom" {
			t.Errorf("recovered %v", v)
		}
	}()
	_ = Unmarshal(limited(testLimit), []byte("1"), &method{func([]byte) error { panic("boom") }})
}

func TestAnUntracedArenaIsRefused(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Untraced: true})
	for _, err := range []error{Unmarshal(a, []byte("1"), new(int)), UnmarshalRead(a, strings.NewReader("1"), new(int))} {
		if err == nil || !strings.Contains(err.Error(), "untraced") {
			t.Errorf("error %v", err)
		}
	}
}

func TestManyGoroutinesOnTheFirstUseOfAType(t *testing.T) {
	for round := range 40 {
		inner := reflect.StructOf([]reflect.StructField{
			{Name: "A", Type: reflect.TypeFor[record]()},
			{Name: "B", Type: reflect.TypeFor[tree]()},
			{Name: fmt.Sprint("New", round), Type: reflect.TypeFor[int]()},
		})
		start := make(chan struct{})
		var wg sync.WaitGroup
		for g := range 8 {
			// The types share a part, and the orders of their keys differ.
			typ := reflect.ArrayOf(1+g%3, reflect.PointerTo(inner))
			members := []string{`"A":` + recordDoc(fmt.Sprint(g)), `"B":{"Kids":[{"Name":"k"}]}`}
			doc := []byte("[{" + members[g%2] + "," + members[1-g%2] + "}]")
			wg.Go(func() {
				a, want := arena.NewArena(), reflect.New(typ).Interface()
				wantErr := json.Unmarshal(doc, want)
				<-start
				for range 10 {
					got := reflect.New(typ).Interface()
					if how, err := UnmarshalTraced(Options{}, a, doc, got); errors.Join(err, wantErr) != nil || how != direct || !reflect.DeepEqual(got, want) {
						t.Errorf("%s, error %v: %s", how, err, show(got))
					}
					a.Reset()
				}
			})
		}
		close(start)
		wg.Wait()
	}
}
