package scan

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

// padded returns token in texts that end right after it, soon after it, and long after it.
func padded(token string) []string {
	return []string{"        " + token, "        " + token + ",1", "        " + token + strings.Repeat(",1", 32)}
}

const start = MinLen // of the token in a padded text

func checkNumber(t *testing.T, token string) {
	isNumber := json.Valid([]byte(token)) && strings.Trim(token, "0123456789+-.eE") == ""
	for _, s := range padded(token) {
		check := func(name string, got any, next int, want any, err error) {
			if whole, ok := next == start+len(token), isNumber && err == nil; whole != ok && !strings.Contains(s[start:max(next, start)], ",") || ok && got != want {
				t.Fatalf("%s(%q) = %v and index %d, want %v and %v", name, s, got, next, want, err)
			}
		}
		f, next := Float(s, start)
		wantF, err := strconv.ParseFloat(token, 64)
		check("Float", math.Float64bits(f), next, math.Float64bits(wantF), err)
		f32, next := Float32(s, start)
		wantF, err = strconv.ParseFloat(token, 32)
		check("Float32", math.Float32bits(f32), next, math.Float32bits(float32(wantF)), err)
		n, next := Int(s, start)
		wantN, err := strconv.ParseInt(token, 10, 64)
		check("Int", n, next, wantN, err)
		u, next := Uint(s, start)
		wantU, err := strconv.ParseUint(token, 10, 64)
		check("Uint", u, next, wantU, err)
		check("SkipNumber", nil, SkipNumber(s, start), nil, nil)
	}
}

func rounds() int {
	if testing.Short() {
		return 2000
	}
	return 20000
}

func TestNumbersAreThoseOfStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	digits := func(most int) string {
		b := make([]byte, r.IntN(most+1))
		for i := range b {
			b[i] = "00012345678999"[r.IntN(14)]
		}
		return string(b)
	}
	maybe := func(s string) string { return s[:len(s)*r.IntN(2)] }
	for range rounds() {
		checkNumber(t, maybe("-")+digits(22))
		checkNumber(t, maybe("-")+digits(4)+"."+digits(20))
		checkNumber(t, maybe("-")+digits(18)+maybe("."+digits(10))+"e"+maybe("-")+digits(2))
		checkNumber(t, "0."+strings.Repeat("0", r.IntN(30))+digits(20))

		// The hardest to round lie at or beside the middle of two floats.
		f := math.Ldexp(1+r.Float64(), r.IntN(160)-80)
		for _, pair := range [][2]float64{{f, math.Nextafter(f, 0)}, {float64(float32(f)), float64(math.Nextafter32(float32(f), 0))}} {
			sum := new(big.Float).SetPrec(100).Add(big.NewFloat(pair[0]), big.NewFloat(pair[1]))
			checkNumber(t, sum.SetMantExp(sum, -1).Text('e', 15+r.IntN(5)))
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, token := range []string{
		"", "-", "-0", "-0.0e0", "00", "1.", ".1", "1e", "1e+", "1E+00005", "0e999999", "1e999", "4.9e-324", "3.4028236e38", "9007199254740993",
		"18446744073709551615", "18446744073709551616", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "1\xb0", "1:",
	} {
		f.Add(token)
	}
	f.Fuzz(checkNumber)
}

func checkString(t *testing.T, contents string) {
	token := `"` + contents + `"`
	var want string
	ok := json.Unmarshal([]byte(token), &want) == nil
	for _, s := range padded(token) {
		buf := make([]byte, 3*len(s)+8)
		n, next := Unquote(buf, s, start+1)
		if (next == start+len(token)) != ok || ok && string(buf[:n]) != want || SkipString(s, start) != next {
			t.Fatalf("%q: got %q and index %d, want %q; SkipString gives %d", s, buf[:n], next, want, SkipString(s, start))
		}
		if end, c := Literal(s, start+1); ok && (c == '"') != (want == contents) || ok && c == '"' && end+1 != next {
			t.Fatalf("%q: Literal stops at %d", s, end)
		}
		if _, next := Unquote(buf[:len(want)/2], s, start+1); ok && next != Full {
			t.Fatalf("%q: index %d with a short buffer", s, next)
		}
	}
}

var pieces = []string{
	"a", "plain text", " ", "!", "#", "[", "]", "\x7f", "\x1f", `"`, `\`, `\n`, `\"`, `\\`, `\/`, `\x`, `\u`, `\u00`, `\u00g0`,
	`\u0000`, `\u007F`, `\u0080`, `\u07ff`, `\u0800`, `\uD7FF`, `\ud800`, `\udbff`, `\udc00`, `\udfff`, `\ue000`, `\uffff`, `\ud83d\ude00`,
	"\u0080", "éééé", "\u07ff", "\u0800", "世界世界", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff",
	"\x80", "\xa2", "\xdc", "\xc1\xbf", "\xc2", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe4\xb8", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xff",
}

func TestStringsAreThoseOfEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2 * rounds() {
		var contents string
		for range r.IntN(6) {
			contents += strings.Repeat(pieces[r.IntN(len(pieces))], 1+r.IntN(2)*r.IntN(5))
		}
		checkString(t, contents)
	}
}

func FuzzString(f *testing.F) {
	for _, piece := range pieces {
		f.Add(piece)
	}
	f.Fuzz(checkString)
}

// checkTime reports whether Time took text. If so, it must agree with package time.
func checkTime(t *testing.T, text string) (took bool) {
	token := `"` + text + `"`
	var want time.Time
	err := want.UnmarshalJSON([]byte(token))
	_, wantOffset := want.Zone()
	for _, s := range padded(token) {
		got, offset, utc, next := Time(s, start)
		if took = next == start+len(token); took && (err != nil || !got.Equal(want) || offset != wantOffset || utc != strings.HasSuffix(text, "Z")) {
			t.Fatalf("%s: got %v at offset %d, want %v and %v", token, got, offset, want, err)
		}
	}
	return took
}

func TestTimesAreThoseOfPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range rounds() {
		text := fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d%s%s", r.IntN(100)*[]int{1, 20, 100}[r.IntN(3)], r.IntN(14), r.IntN(33), r.IntN(25), r.IntN(61), r.IntN(61),
			[]string{"", ".5", ".000000001", ".12345678"}[r.IntN(4)], []string{"Z", "+00:00", "-23:59", "+05:30"}[r.IntN(4)])
		if _, err := time.Parse(time.RFC3339, text); checkTime(t, text) != (err == nil) {
			t.Fatalf("%s was not taken", text)
		}
		damaged := []byte(text)
		damaged[r.IntN(len(damaged))] = byte(r.IntN(256))
		checkTime(t, string(damaged))
	}
}

func FuzzTime(f *testing.F) {
	f.Add("2024-02-29T23:59:59.123+05:30")
	f.Fuzz(func(t *testing.T, text string) { checkTime(t, text) })
}

func TestNextSkipsAnyRunOfWhiteSpace(t *testing.T) {
	for _, first := range []string{"", " ", "\n", "\r\n", "\n\t\t", "\n \n"} {
		for n := range 80 {
			for _, rest := range []string{"", "1", "\x00", "\v"} {
				space := first + strings.Repeat(" ", n)
				for _, s := range padded(space + rest) {
					if i, c := Next(s, start); i != start+len(space) || c != At(s, i) {
						t.Fatalf("Next(%q) = %d, %q", s, i, c)
					}
				}
			}
		}
	}
}

func TestIndexesOutsideTheTextReadNothing(t *testing.T) {
	for _, fill := range []string{"1", `"`, " ", "null"} {
		// The text is part of a longer string, which a stray load would see.
		s := strings.Repeat(fill, 200)[64:128]
		for _, i := range []int{Bad, Full, len(s), len(s) + 1, len(s) + 9} {
			_, f := Float(s, i)
			_, u := Uint(s, i)
			_, b := Bool(s, i)
			_, q := Unquote(make([]byte, 64), s, i)
			_, _, _, tm := Time(s, i)
			_, c := Next(s, i)
			if max(f, u, b, q, tm, Skip(s, i, 0), Null(s, i), Colon(s, i)) != Bad || c != 0 || Word(s, i) != 0 {
				t.Errorf("something was read at %d of %q", i, s)
			}
		}
	}
}
