package arenajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A streamer has the methods of json.Decoder.
type streamer interface {
	Decode(any) error
	Token() (json.Token, error)
	More() bool
	InputOffset() int64
	Buffered() io.Reader
	UseNumber()
	DisallowUnknownFields()
}

func TestDecoderHasEveryMethodOfTheStandardOne(t *testing.T) {
	for m := range reflect.TypeFor[*json.Decoder]().Methods() {
		if _, ok := reflect.TypeFor[streamer]().MethodByName(m.Name); !ok {
			t.Errorf("%s is missing", m.Name)
		}
	}
}

var errStalled = errors.New("stalled")

// A cutReader gives its text in pieces, and then end for ever.
type cutReader struct {
	text  string
	pos   int
	cuts  []int // the ends of the pieces, in order; a repeated one is an empty read
	stall int   // if positive, the position at which one read fails
	end   error
	eager bool // end comes with the last bytes

	waits   int // the reads that a connection could block in: all but those that finish a piece
	inPiece bool
}

func (r *cutReader) Read(p []byte) (int, error) {
	if r.stall > 0 && r.pos == r.stall {
		r.stall = 0
		r.waits++
		return 0, errStalled
	}
	end := len(r.text)
	if len(r.cuts) > 0 {
		end = r.cuts[0]
	}
	if r.stall > r.pos {
		end = min(end, r.stall)
	}
	if !r.inPiece {
		r.waits++
	}
	n := copy(p, r.text[r.pos:end])
	r.inPiece = r.pos+n < end
	if r.pos += n; len(r.cuts) > 0 && r.pos == r.cuts[0] {
		r.cuts = r.cuts[1:]
	}
	if r.pos == len(r.text) && (n == 0 || r.eager) {
		return n, r.end
	}
	return n, nil
}

func (g *generator) reader(text string) cutReader {
	r := cutReader{text: text, end: io.EOF, eager: g.oneIn(3)}
	if longest := []int{0, 1, 3, 20, 300}[g.IntN(5)]; longest > 0 {
		for at := g.IntN(longest + 1); at < len(text); at += g.IntN(longest + 1) {
			r.cuts = append(r.cuts, at)
		}
	}
	if g.oneIn(6) {
		r.end = []error{errRefused, io.ErrUnexpectedEOF, &json.SyntaxError{Offset: 7}}[g.IntN(3)]
	}
	if g.oneIn(8) && text != "" {
		r.stall = g.IntN(len(text))
	}
	return r
}

// stream returns documents for typ: one after another, or in an array or an
// object. Most are valid, so that the calls get far.
func (g *generator) stream(typ reflect.Type) string {
	space := func() string { return []string{"", "", "", " ", "\n", "\r\n", "\n\t "}[g.IntN(7)] }
	var list func(depth int) string
	list = func(depth int) string {
		shape := g.IntN(3)
		if depth > 0 {
			shape = 1 + g.IntN(2)
		}
		parts := make([]string, g.IntN(6))
		for i := range parts {
			doc := g.document(typ)
			for !json.Valid([]byte(doc)) && !g.oneIn(10) {
				doc = g.document(typ)
			}
			if depth < 2 && g.oneIn(5) {
				doc = list(depth + 1)
			}
			if shape == 2 {
				doc = fmt.Sprintf(`"k\u00e9%d"%s:%s%s`, i, space(), space(), doc)
			}
			parts[i] = space() + doc + space()
		}
		if shape == 0 {
			return strings.Join(parts, []string{"\n", "\n", "\r\n", " ", ""}[g.IntN(5)])
		}
		return " [{"[shape:shape+1] + strings.Join(parts, ",") + " ]}"[shape:shape+1]
	}
	text := list(0) + space()
	if at := g.IntN(len(text) + 1); g.oneIn(6) {
		text = text[:at]
	} else if g.oneIn(5) {
		text = text[:at] + string("[]{},:\"\\ \n0-.ex\x00"[g.IntN(16)]) + text[min(at+g.IntN(2), len(text)):]
	}
	return text
}

// sameStreamError is reflect.DeepEqual but for one thing. On v2 a syntax error
// quotes as much of a bad escape or character as the decoder's buffer happens to
// hold, and counts that in its offset.
func sameStreamError(got, want error, text string) bool {
	var g, w *json.SyntaxError
	if errors.As(got, &g) && errors.As(want, &w) && g.Error() != w.Error() && max(g.Offset-w.Offset, w.Offset-g.Offset) < 6 {
		const escape = "invalid escape sequence"
		return strings.HasPrefix(g.Error(), escape) && strings.HasPrefix(w.Error(), escape) ||
			strings.Contains(g.Error()+w.Error(), `character '\x`) && text[min(g.Offset, w.Offset)-1] >= utf8.RuneSelf
	}
	return reflect.DeepEqual(got, want)
}

// keepingTypes matches the generator's types that have, or lead to, a method that keeps its bytes.
var keepingTypes = regexp.MustCompile("eeper|streamed|textPointer|embedsTaggedMethods")

// compareStreams makes the same random calls of both decoders, on text or else on
// a generated stream. It counts the values that were read without encoding/json.
func compareStreams(t testing.TB, seed uint64, text string) (direct int) {
	typ := newGenerator(seed % 512).typ(1 + int(seed%3)) // few types, because reflect never frees one
	g := newGenerator(seed)
	if text == "" {
		text = g.stream(typ)
	}
	a := []*arena.Arena{nil, arena.NewArena(), arena.NewArenaWith(arena.Options{Limit: 1 << 30})}[g.IntN(3)]
	ourReader := g.reader(text)
	stdReader := ourReader
	ours, std := Options{ArenaStrings: g.oneIn(3)}.NewDecoder(a, &ourReader), json.NewDecoder(&stdReader)

	var calls []byte
	check := func(what string, same bool, got, want any) {
		if !same {
			t.Fatalf("seed %d: %s after the calls %s into %v:\n got %#v: %[5]v\nwant %#v: %[6]v\n%q", seed, what, calls, typ, got, want, clip(text))
		}
	}
	got, want := reflect.New(typ), reflect.New(typ)
	// json.Decoder overwrites the bytes that a method has kept, so such a value is compared only once.
	keepsBytes := keepingTypes.MatchString(typ.String())
	mix := []string{"D", "DDDM", "TTTM", "DTM", "DTTM"}[g.IntN(5)]
	for failures := 0; failures < 4 && len(calls) < 300; {
		call := mix[g.IntN(len(mix))]
		if call == 'D' && mix != "D" && ours.std == nil && ours.gap.wantsKey() && !g.oneIn(10) {
			call = 'T'
		} else if g.oneIn(12) {
			call = "BBBNUX"[g.IntN(6)]
		}
		calls = append(calls, call)
		var err, wantErr error
		switch call {
		case 'D':
			if keepsBytes || !g.oneIn(4) {
				got, want = reflect.New(typ), reflect.New(typ)
				if a != nil {
					a.Reset()
				}
			}
			err, wantErr = ours.Decode(got.Interface()), std.Decode(want.Interface())
			check("the value", reflect.DeepEqual(got.Interface(), want.Interface()), got.Elem(), want.Elem())
			if err == nil && ours.std == nil {
				direct++
			}
		case 'T':
			var token, wantToken json.Token
			token, err = ours.Token()
			wantToken, wantErr = std.Token()
			check("the token", token == wantToken, token, wantToken)
		case 'M':
			more, wantMore := ours.More(), std.More()
			check("More", more == wantMore, more, wantMore)
		case 'B':
			rest, wantRest := remainder(ours, &ourReader), remainder(std, &stdReader)
			check("the rest", rest == wantRest, rest, wantRest)
		case 'N':
			ours.UseNumber()
			std.UseNumber()
		case 'U':
			ours.DisallowUnknownFields()
			std.DisallowUnknownFields()
		case 'X':
			err, wantErr = ours.Decode((*int)(nil)), std.Decode((*int)(nil))
		}
		check("the error", sameStreamError(err, wantErr, text), err, wantErr)
		check("InputOffset", ours.InputOffset() == std.InputOffset(), ours.InputOffset(), std.InputOffset())
		check("the waits", ourReader.waits <= stdReader.waits, ourReader.waits, stdReader.waits)
		if err != nil && ours.std != nil {
			failures++
		}
	}
	return direct
}

// remainder returns what d has not used of r's text.
func remainder(d streamer, r *cutReader) string {
	buffered, _ := io.ReadAll(d.Buffered())
	return string(buffered) + r.text[r.pos:]
}

func TestGeneratedStreamsAndCallsDecodeAsWithEncodingJSON(t *testing.T) {
	collectOften(t)
	seeds, direct := 2000, 0
	if testing.Short() {
		seeds = 600
	}
	for seed := range uint64(seeds) {
		direct += compareStreams(t, seed, "")
	}
	for start := time.Now(); time.Since(start) < *testkit.Soak; {
		compareStreams(t, rand.Uint64(), "")
	}
	// A stream that is handed over agrees with encoding/json whatever Decoder does.
	if direct < seeds/3 {
		t.Errorf("only %d values were read directly", direct)
	}
}

func FuzzDecoder(f *testing.F) {
	for seed, text := range []string{"", `{"a":[1,{"b":null}]} 2 "x"`, "{}\n[1]\r\n{\"a\":{}\n}\n", `[1e999, -0.5e+3 ,"\ud83d"]`, "\ufeff{}"} {
		f.Add(uint64(seed), text)
	}
	f.Fuzz(func(t *testing.T, seed uint64, text string) { compareStreams(t, seed, text) })
}
