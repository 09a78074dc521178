package scan

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// verdict returns what encoding/json makes of the first value of text: its end,
// or Cut, or Bad.
func verdict(text string) int {
	dec := json.NewDecoder(strings.NewReader(text))
	var raw json.RawMessage
	switch err := dec.Decode(&raw); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Cut
	case err != nil:
		return Bad
	case int(dec.InputOffset()) == len(text) && raw[len(raw)-1]-'0' <= 9:
		return Cut // more digits may follow
	}
	return start + int(dec.InputOffset())
}

// checkSkip gives text to a cursor in pieces of the given size, and compares each answer.
func checkSkip(t *testing.T, text string, piece int) {
	s := "        " + text
	if got, want := Valid(s), json.Valid([]byte(text)); got != want {
		t.Fatalf("Valid(%q) = %v", text, got)
	}
	c := NewCursor(start, 0)
	for n, got := 0, Cut; got == Cut && n < len(text); {
		n = min(n+piece, len(text))
		if got = c.Resume(s[:start+n]); got != verdict(text[:n]) {
			t.Fatalf("%q in pieces of %d: got %d, want %d", text[:n], piece, got, verdict(text[:n]))
		}
	}
}

func randomValue(r *rand.Rand, depth int) string {
	space := func() string { return []string{"", "", "", " ", "\n    ", "\t\r"}[r.IntN(6)] }
	text := func() string {
		return `"` + []string{"", "a", "plain text", "世界\xff", `\n\"\\`, `x\u00e9\ud83d`}[r.IntN(6)] + `"`
	}
	kind := r.IntN(5)
	if kind == 0 {
		return text()
	} else if kind == 1 || depth == 0 {
		return []string{"true", "false", "null", "0", "-0", "7", "12345678901", "-1.50", "0e0", "10.25E+10"}[r.IntN(10)]
	}
	parts := make([]string, r.IntN(4))
	for i := range parts {
		if parts[i] = space() + randomValue(r, depth-1) + space(); kind > 2 {
			parts[i] = space() + text() + space() + ":" + parts[i]
		}
	}
	if kind > 2 {
		return "{" + strings.Join(parts, ",") + space() + "}"
	}
	return "[" + strings.Join(parts, ",") + space() + "]"
}

func TestACursorStopsWhereEncodingJSONDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range rounds() / 4 {
		text := randomValue(r, 3) + " "
		if at := r.IntN(len(text)); r.IntN(4) > 0 {
			const damage = "[]{},:\"\\ 01-+.eutx\x00\x1f"
			text = text[:at] + string(damage[r.IntN(len(damage))]) + text[at+r.IntN(2):]
		}
		checkSkip(t, text, []int{1, 1 + r.IntN(20), len(text)}[r.IntN(3)])
	}
}

func FuzzSkip(f *testing.F) {
	for _, text := range []string{`{"a":[1,-0.5e3,"\u00e9"],"b":{}}`, "[01,2,3,4,5,6]", "[,1,2,3,4,5]", "-01", "1.5.", `"\u12x`, `{"a":1,}`, `["a","b":1]   `} {
		f.Add(text, uint8(0))
		f.Add(text, uint8(99))
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) { checkSkip(t, text[:min(len(text), 1000)], 1+int(piece)) })
}

// nest returns arrays and objects in a random order, depth deep.
func nest(depth int) string {
	r := rand.New(rand.NewPCG(9, 10))
	var opens strings.Builder
	closers := make([]byte, depth)
	for i := range depth {
		kind := r.IntN(2)
		opens.WriteString([]string{"[", `{"":`}[kind])
		closers[depth-1-i] = "]}"[kind]
	}
	return opens.String() + "12345678" + string(closers)
}

func TestSkipMatchesBracketsAtEveryDepth(t *testing.T) {
	text := nest(200)
	checkSkip(t, "["+text+","+text+"]", 50)
	for i := len(text) - 200; i < len(text); i++ {
		if wrong := text[:i] + string(text[i]^']'^'}') + text[i+1:]; Valid(wrong) {
			t.Fatalf("closer %d from the end may be of either kind", len(text)-i)
		}
	}
	if deepest := nest(MaxDepth); !Valid(deepest) || Skip(deepest, 0, 1) != Bad || Valid(nest(MaxDepth+1)) {
		t.Error("the deepest value is not MaxDepth deep")
	}
}

func TestSkippingADeepValueTakesNoStack(t *testing.T) {
	const goroutines = 100
	text, skipped, done := nest(9990), make(chan bool), make(chan struct{})
	defer close(done)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range goroutines {
		go func() { skipped <- Valid(text); <-done }()
		if !<-skipped {
			t.Fatal("the value was refused")
		}
	}
	runtime.ReadMemStats(&after)
	if each := (int64(after.StackInuse) - int64(before.StackInuse)) / goroutines; each > 32<<10 {
		t.Errorf("each goroutine holds %d bytes of stack", each)
	}
}
