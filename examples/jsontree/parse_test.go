package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
)

// agree fails t unless Parse and encoding/json both reject data, or give the
// same value. It returns Parse's error.
func agree(t *testing.T, a *arena.Arena, data []byte) error {
	t.Helper()
	var want any
	wantErr := json.Unmarshal(data, &want)
	v, err := Parse(a, data)
	if err != nil {
		if _, ok := errors.AsType[*SyntaxError](err); !ok {
			t.Fatalf("%.100q: error %v is a %T", data, err, err)
		}
	}
	if valid := wantErr == nil && utf8.Valid(data); valid != (err == nil) {
		t.Fatalf("%.100q: got error %v; encoding/json says %v", data, err, wantErr)
	}
	if err == nil && !reflect.DeepEqual(v.Any(), want) {
		t.Fatalf("%.100q: got %.200s, want %.200s", data, fmt.Sprint(v.Any()), fmt.Sprint(want))
	}
	return err
}

const sample = `{"id": 7, "tags": ["a", "b\n\u00e9\ud83d\ude00", "", "é"], "at": {"x": -1.5e3, "y": 43.420273000000009},
	"ok": true, "no": false, "none": null, "k\"ey": [[], {}, [[0]]], "id": 8}`

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		sample, "[1]\r\n", `"\ud800"`, `"\ud800\u0041"`, `"\udc00\ud800\udc00"`, `"\ud800\ud8`,
		`"\u0000\/\b\f\r\t"`, "-0", "1E400", "1e-400", "18446744073709551616", "{} [] 1 \"\"null", "\"\xff\"", "[\x00]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		a := arena.NewArena()
		oneErr := agree(t, a, data)

		b, err := split(data)
		if err != nil {
			if oneErr == nil {
				t.Fatalf("split rejects what Parse accepts: %v", err)
			}
			return
		}
		stream := json.NewDecoder(bytes.NewReader(data))
		for _, text := range b.docs {
			doc, err := Parse(a, text)
			if err != nil {
				t.Fatal(err)
			}
			var want any
			if err := stream.Decode(&want); err != nil || !reflect.DeepEqual(doc.Any(), want) {
				t.Fatalf("got %v; encoding/json gives %v, %v", doc.Any(), want, err)
			}
		}
		if err := stream.Decode(new(any)); !errors.Is(err, io.EOF) {
			t.Fatalf("split stopped early; encoding/json goes on with error %v", err)
		}
	})
}

func TestEveryTruncationIsRejected(t *testing.T) {
	for n := range len(sample) {
		// The rest of the document is still there, within the capacity.
		if agree(t, nil, []byte(sample)[:n]) == nil {
			t.Errorf("accepted the first %d bytes", n)
		}
	}
}

// Strings and white space are scanned by the word, and the last bytes of the
// input one by one.
func TestEveryByteAtEveryPlaceInAWord(t *testing.T) {
	for c := range 256 {
		for before := range 10 {
			for _, after := range []int{0, 9} {
				for _, frame := range [][3]string{{`"`, "n", `"`}, {`"\t`, "n", `"`}, {"[", " ", "]"}} {
					text := frame[0] + strings.Repeat(frame[1], before) + string([]byte{byte(c)}) + strings.Repeat(frame[1], after) + frame[2]
					_ = agree(t, nil, []byte(text))
				}
			}
		}
	}
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	check := func(text string) {
		want, _ := strconv.ParseFloat(text, 64)
		v, err := Parse(nil, []byte(text))
		if err != nil || math.Float64bits(v.Number) != math.Float64bits(want) || v.Text != text {
			t.Fatalf("%s: got %+v, %v; want %v", text, v, err, want)
		}
	}
	for _, text := range []string{
		"0", "-0", "-0.0", "0.000000000000000001", "0.0000000000000000001", "9007199254740993", "900719925474099.3",
		"9999999999999999999", "9.999999999999999999", "18446744073709551617", "1.8446744073709551617",
		"9223372036854776833", "5e-324", "1.7976931348623157e308",
	} {
		check(text)
	}
	random, rounds := rand.New(rand.NewPCG(1, 2)), 20_000
	if testing.Short() {
		rounds /= 10
	}
	for range rounds {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(24)|1<<20, 10)
		point := 1 + random.IntN(len(digits)-1)
		check(digits)
		check("0." + strings.Repeat("0", random.IntN(4)) + digits)
		check("-" + digits[:point] + "." + digits[point:])

		// The hardest cases lie on or beside the midpoint of two floats.
		midpoint := new(big.Rat).SetFrac64(1<<53|random.Int64N(1<<53)|1, 1<<random.IntN(54))
		whole, _, _ := strings.Cut(midpoint.FloatString(1), ".")
		check(midpoint.FloatString(19 - len(whole)))
	}
}

func TestErrorsGivePlaceAndCause(t *testing.T) {
	for input, want := range map[string]string{
		"":                      "1:1: expected a value, found the end of the input",
		" \n":                   "2:1: expected a value, found the end of the input",
		"[1,]":                  "1:4: expected a value, found ']'",
		"{\r\n  \"a\": 1,\r\n}": "3:1: expected a key in double quotes, found '}'",
		`{"é" 1}`:               "1:6: expected ':' after the key, found '1'",
		bom + `[1}`:             "1:3: expected ',' or ']', found '}'",
		`{"a":[]]`:              "1:8: expected ',' or '}', found ']'",
		"[tru]":                 `1:2: expected a value, found "tru"`,
		"[“a”]":                 "1:2: expected a value, found '“'",
		`"abc`:                  `1:5: expected '"' to close the string, found the end of the input`,
		"\"a\nb\"":              `1:3: unescaped '\n' in a string`,
		`"C:\dir"`:              "1:4: invalid escape",
		`"\u12g4"`:              "1:2: invalid escape",
		"-x":                    "1:2: expected a digit after '-'",
		"1.e3":                  "1:3: expected a digit after '.'",
		"1e+":                   "1:4: expected a digit in the exponent",
		"[007]":                 "1:2: number has a leading zero",
		"[-1e999]":              "1:2: number is too large",
		"{}\n1-2":               "2:2: expected white space after the value",
		"{}\n{}\n{]":            "3:2: expected a key",
		"[\n\"caf\xe9\"]":       "2:5: byte 0xe9 is not valid UTF-8",
		"\xff\xfe[\x00]\x00":    "1:1: input looks like UTF-16",
		"\xfe\xff\x00[\x00]":    "1:1: input looks like UTF-16",
		"[\x00]\x00":            "1:1: input looks like UTF-16",
		"\x00\x00\x00" + "1":    "1:1: input looks like UTF-16 or UTF-32",
	} {
		if _, err := readAll(input, 1); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got error %v, want %s", input, err, want)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	twice := "[" + nested(MaxDepth-1) + "," + nested(MaxDepth-1) + "]"
	if _, err := Parse(nil, []byte(twice)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	const want = "1:10001: arrays and objects nest deeper than the limit of 10000"
	if _, err := Parse(nil, []byte(nested(MaxDepth+1))); err == nil || err.Error() != want {
		t.Errorf("past the limit: got error %v, want %s", err, want)
	}
}

func TestTreePointsOnlyIntoItsArena(t *testing.T) {
	var want any
	if err := json.Unmarshal([]byte(sample), &want); err != nil {
		t.Fatal(err)
	}
	a := arena.NewArenaWith(arena.Options{Untraced: true, Checked: true})
	data := []byte(sample)
	doc, err := Parse(a, data)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.Verify(); err != nil {
		t.Error(err)
	}
	clear(data)
	runtime.GC()
	if got := doc.Any(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnyLimitGivesATreeOrErrLimit(t *testing.T) {
	for limit := int64(1); ; limit += 16 {
		a := arena.NewArenaWith(arena.Options{Limit: limit})
		err := arena.Try(func() error { return agree(t, a, []byte(sample)) })
		if err == nil {
			if limit < int64(len(sample)) {
				t.Errorf("the tree fitted in %d bytes", limit)
			}
			return
		}
		if !errors.Is(err, quarry.ErrLimit) || limit > 1<<12 {
			t.Fatalf("limit %d: %v", limit, err)
		}
	}
}
