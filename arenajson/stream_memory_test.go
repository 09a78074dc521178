package arenajson

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
)

// A repeater gives its text over and over.
type repeater struct {
	text string
	read int
}

func (r *repeater) Read(p []byte) (int, error) {
	for n := 0; n < len(p); {
		n += copy(p[n:], r.text[(r.read+n)%len(r.text):])
	}
	r.read += len(p)
	return len(p), nil
}

func TestAnEndlessStreamTakesConstantMemory(t *testing.T) {
	const record = `{"Kids":[{},{"Next":{}}],"unknown":"` + "some text that makes the record longer" + `"}`
	for _, c := range []struct {
		open, separator string
		limit           int64
	}{{"", "\n", 0}, {"", "\n", 4 << 10}, {"", "", 0}, {"[", ",", 0}, {"[", ",", 4 << 10}} {
		a := arena.NewArenaWith(arena.Options{Limit: c.limit})
		dec := NewDecoder(a, io.MultiReader(strings.NewReader(c.open), &repeater{text: record + c.separator}))
		if c.open != "" {
			if _, err := dec.Token(); err != nil {
				t.Fatal(err)
			}
		}
		for range 20_000 {
			var v tree
			if err := dec.Decode(&v); err != nil || len(v.Kids) != 2 || !dec.More() {
				t.Fatalf("%+v: got %+v and error %v", c, v, err)
			}
			a.Reset()
		}
		if held := int64(cap(dec.in.bytes)) + a.Stats().Held; dec.std != nil || held > dec.InputOffset()/4 {
			t.Errorf("%+v: %d bytes are held after %d; handed over: %v", c, held, dec.InputOffset(), dec.std != nil)
		}
	}
}

func TestTextPastTheLimitEndsTheStream(t *testing.T) {
	const limit = 10_000
	for _, c := range [][2]string{{`"`, "a"}, {"[", "1,"}, {"1", "0"}, {"", " "}} {
		for _, handedOver := range []bool{false, true} {
			for name, call := range map[string]func(*Decoder) error{
				"Decode": func(d *Decoder) error { return d.Decode(new(any)) },
				"More":   func(d *Decoder) error { d.More(); return d.Decode(new(any)) },
				"Token":  func(d *Decoder) error { _, err := d.Token(); return err },
			} {
				if name == "Token" && c[0] == "[" {
					continue // each token fits
				}
				endless := &repeater{text: c[1]}
				dec := NewDecoder(limited(limit), io.MultiReader(strings.NewReader(c[0]), endless))
				if handedOver {
					dec.handOver()
				}
				for range 2 {
					if err := call(dec); !errors.Is(err, quarry.ErrLimit) || endless.read > limit || !dec.More() {
						t.Errorf("%s of %q, handed over %v: error %v after %d bytes", name, c, handedOver, err, endless.read)
					}
				}
			}
		}
	}
}

func TestAValuePastTheLimitIsSkipped(t *testing.T) {
	a := limited(10_000)
	dec := NewDecoder(a, strings.NewReader("["+strings.Repeat("{},", 100)+"{}]\n[{}]\n"))
	var v []struct{ Text [1024]byte }
	if err := dec.Decode(&v); !errors.Is(err, quarry.ErrLimit) || v != nil {
		t.Fatalf("got %d elements and error %v", len(v), err)
	}
	a.Reset()
	if err := dec.Decode(&v); err != nil || len(v) != 1 {
		t.Fatalf("then got %d elements and error %v", len(v), err)
	}
}

func TestACutWastesLittleOfTheLimit(t *testing.T) {
	type element struct{ Text [32]byte }
	text := "[" + strings.Repeat("[{},{},{}],", 40) + "[]]" // each inner bracket looks like the end
	for _, limit := range []int64{10 << 10, 40 << 10, 1 << 20} {
		var whole int64
		for cut := range len(text) {
			a := limited(limit)
			if err := NewDecoder(a, &cutReader{text: text, cuts: []int{cut}, end: io.EOF}).Decode(new([][]element)); err != nil {
				t.Fatalf("Limit %d, cut at %d: %v", limit, cut, err)
			}
			if cut == 0 {
				whole = a.Stats().Used
			} else if waste := a.Stats().Used - whole; waste > limit/8 {
				t.Fatalf("Limit %d, cut at %d: %d bytes were wasted", limit, cut, waste)
			}
		}
	}
}

// In quadratic time each of these would take many minutes.
func TestLongTokensMayComeAByteAtATime(t *testing.T) {
	const n = 1 << 19
	long := func(s string) string { return strings.Repeat(s, n/len(s)) }
	for _, text := range []string{
		`"` + long("a") + `"`, `"` + long(`\u00e9\\`) + `"`, `{"` + long("k") + `":1}`,
		"-" + long("1") + "." + long("0") + "e" + long("0"),
		long(" ") + "[" + long("\n") + "1" + long(" ") + "," + long("\t") + "2]", "[" + long("{},") + "0]",
	} {
		var got json.RawMessage
		dec := NewDecoder(nil, iotest.OneByteReader(strings.NewReader(text+" ")))
		if err := dec.Decode(&got); err != nil || string(got) != strings.TrimSpace(text) || dec.std != nil {
			t.Errorf("%.20q: got %d bytes and error %v", text, len(got), err)
		}
	}
}

// tally counts the calls of its method.
type tally int

func (n *tally) UnmarshalJSON(text []byte) error {
	if *n++; string(text) == `"panic"` {
		panic(errRefused)
	}
	return nil
}

func TestAMethodRunsOnceAndOnlyForAWholeValue(t *testing.T) {
	type record struct {
		Calls *tally
		Inner struct{}
		Last  int
	}
	// Each text has a prefix or a line that looks like a whole value.
	for text, want := range map[string]tally{
		`{"Calls":1,"Inner":{},"Last":1}`:           1,
		"{\"Calls\":1,\"Inner\":{}\n,\"Last\":1}\n": 1,
		`{"Calls":1,"Last":1}{"Calls":2,"Last":2}`:  1,
		`{"Calls":1,"Last":1,"Inner":{}`:            0,
		`{"Calls":1,"Last":1,"Inner":}`:             0,
	} {
		for cut := range len(text) {
			v := record{Calls: new(tally)}
			err := NewDecoder(nil, &cutReader{text: text, cuts: []int{cut}, end: io.EOF}).Decode(&v)
			if *v.Calls != want || v.Last != int(want) || (err == nil) != (want == 1) {
				t.Errorf("%q cut at %d: %d calls, Last is %d, error %v", text, cut, *v.Calls, v.Last, err)
			}
		}
	}
}

func TestAStreamGoesOnAfterAMethodPanics(t *testing.T) {
	dec := NewDecoder(nil, strings.NewReader("[\"panic\"]\n[1,2]\n"))
	func() {
		defer func() { _ = recover() }()
		t.Errorf("no panic, but error %v", dec.Decode(new([]tally)))
	}()
	var v []int
	if err := dec.Decode(&v); err != nil || len(v) != 2 {
		t.Errorf("got %v and error %v", v, err)
	}
}

func TestTokensOutliveTheArena(t *testing.T) {
	a := arena.NewArena()
	dec := Options{ArenaStrings: true, UseNumber: true}.NewDecoder(a, strings.NewReader(`{"ann":1.5,"bob":"text"}`))
	var got []json.Token
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		got = append(got, token)
		a.Reset()
	}
	if want := []json.Token{json.Delim('{'), "ann", json.Number("1.5"), "bob", "text", json.Delim('}')}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTokensNestAsDeepAsWithEncodingJSON(t *testing.T) {
	text := strings.Repeat(`[{"":`, 5001) + "[[1]] x"
	for _, tokens := range []int{14_997, 15_000, 15_003} {
		ours, std := NewDecoder(nil, strings.NewReader(text)), json.NewDecoder(strings.NewReader(text))
		var results [2][]any
		for i, dec := range []streamer{ours, std} {
			for range tokens {
				token, err := dec.Token()
				results[i] = append(results[i][:0], token, err)
			}
			results[i] = append(results[i], dec.Decode(new(any)), dec.InputOffset())
		}
		if !reflect.DeepEqual(results[0], results[1]) {
			t.Errorf("after %d tokens: got %v, want %v", tokens, results[0], results[1])
		}
	}
}

func TestDecodersShareBuffersAndNoBytes(t *testing.T) {
	collectOften(t)
	var wg sync.WaitGroup
	for _, name := range []string{"ann", "bob", "cy", "dee"} {
		wg.Go(func() {
			line := `{"Name":"` + name + `"}`
			for range 500 {
				dec := NewDecoder(nil, strings.NewReader(line+"\n"+line+"\r\n"))
				var first, second tree
				err := dec.Decode(&first)
				kept := dec.Buffered()
				err = errors.Join(err, dec.Decode(&second), NewDecoder(nil, strings.NewReader(`["another stream's secret"]`)).Decode(new(any)))
				if rest, _ := io.ReadAll(kept); err != nil || first.Name != name || second.Name != name || string(rest) != "\n"+line+"\r\n" {
					t.Errorf("%s got %q, %q, the rest %q and error %v", name, first.Name, second.Name, rest, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestALateWriteAfterAFailedReadReachesNoOtherStream(t *testing.T) {
	for text, want := range map[string]error{"": errStalled, "[0]": nil} { // the error may come with a whole value
		var abandoned []byte
		timedOut := readerFunc(func(p []byte) (int, error) { abandoned = p; return copy(p, text), errStalled })
		if err := NewDecoder(nil, timedOut).Decode(new(any)); !errors.Is(err, want) {
			t.Fatalf("after %q: got error %v", text, err)
		}
		other := readerFunc(func(p []byte) (int, error) {
			defer copy(abandoned, "[2]")
			return copy(p, "[1]"), nil
		})
		var got [1]int
		if err := NewDecoder(nil, other).Decode(&got); err != nil || got[0] != 1 {
			t.Errorf("after %q: got %v and error %v", text, got, err)
		}
	}
}

func TestAWaitingStreamHoldsNoScratchMemoryOfALargeDocument(t *testing.T) {
	const n = 1 << 16
	for _, doc := range []string{
		"[" + strings.Repeat("1234567,", n) + "0]", "{" + strings.Repeat(`"key":1234567,`, n) + `"":0}`, `"` + strings.Repeat(`1234567\n`, n) + `"`,
	} {
		if err := Unmarshal(nil, []byte(doc), new(any)); err != nil {
			t.Fatal(err)
		}
		var dec *Decoder
		dec = NewDecoder(nil, readerFunc(func(p []byte) (int, error) {
			d := dec.in.lender
			if held := cap(d.escaped) + slotBytes*cap(d.values) + entryBytes*cap(d.entries); held > 3*(maxIdleScratch+4*cap(dec.in.bytes)) {
				t.Errorf("after %.20s: a stream waits with %d bytes of scratch memory", doc, held)
			}
			return copy(p, "[]"), nil
		}))
		if err := dec.Decode(new(any)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestADecoderRefusesAnUntracedArena(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Untraced: true})
	if err := NewDecoder(a, strings.NewReader("[1]")).Decode(new([]int)); !errors.Is(err, errUntraced) {
		t.Errorf("got error %v", err)
	}
}
