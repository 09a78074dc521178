package arenajson

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

const testLimit = 1 << 20

func limited(limit int64) *arena.Arena { return arena.NewArenaWith(arena.Options{Limit: limit}) }

// array returns a JSON array of about size bytes, whose elements are all elem.
func array(elem string, size int) string {
	return "[" + strings.Repeat(elem+",", size/(len(elem)+1)) + elem + "]"
}

// object returns a JSON object with n members, whose keys are numbers.
func object(value string, n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"%d":%s`, i, value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

type kilobyte struct{ Pad [1024]byte }

// afterError has a field that can take a type error before the rest is read.
type afterError[T any] struct {
	N    int
	Rest T
}

type bomb struct {
	name         string
	doc          string
	plain, after reflect.Type
}

func bombFor[T any](name, doc string) bomb {
	return bomb{name, doc, reflect.TypeFor[T](), reflect.TypeFor[afterError[T]]()}
}

func TestDocumentsThatExpandAreRefusedAtTheLimit(t *testing.T) {
	type Inner struct {
		A int
		kilobyte
	}
	options := []Options{{}, {ArenaStrings: true, UseNumber: true}}
	if testing.Short() {
		options = options[:1]
	}
	objects, maps := array("{}", testLimit), array(`{"":0}`, testLimit)
	for _, b := range []bomb{
		bombFor[[]kilobyte]("large structs", objects),
		bombFor[[]*kilobyte]("pointers", objects),
		bombFor[[]struct{ *Inner }]("embedded pointers", array(`{"A":1}`, testLimit)),
		bombFor[[][]kilobyte]("short slices", array("[{}]", testLimit)),
		bombFor[[]map[string]int]("maps", maps),
		bombFor[[]map[string]any]("maps of any", maps),
		bombFor[[]map[string]string]("maps of strings", array(`{"":""}`, testLimit)),
		bombFor[[]map[string][15]int64]("maps of wide values", array(`{"":[]}`, testLimit)),
		bombFor[any]("maps in an any", maps),
		bombFor[any]("empty maps in an any", objects),
		bombFor[any]("nulls in an any", array("null", 4*testLimit)),
		bombFor[any]("one map in an any", object("null", 200_000)),
		bombFor[map[int]kilobyte]("one map of structs", object("{}", 50_000)),
		bombFor[map[textByte][]kilobyte]("keys with a method", `{"a":`+objects+"}"),
		bombFor[map[both][]kilobyte]("a delegated map", `{"a":`+objects+"}"),
		bombFor[string]("a string", `"`+strings.Repeat("a", 8*testLimit)+`"`),
		bombFor[string]("an escaped string", `"`+strings.Repeat(`abcdefg\n`, testLimit)+`"`),
		bombFor[string]("invalid UTF-8", `"`+strings.Repeat("\xff", testLimit*9/10)+`"`),
		bombFor[[]byte]("base64", `"`+strings.Repeat("AAAA", 2*testLimit)+`"`),
		bombFor[keeper]("the copy for a method", `"`+strings.Repeat("a", 8*testLimit)+`"`),
	} {
		for typ, doc := range map[reflect.Type]string{b.plain: b.doc, b.after: `{"N":"","Rest":` + b.doc + "}"} {
			data := []byte(doc)
			for _, o := range options {
				a, dst := limited(testLimit), reflect.New(typ)
				var err error
				took := testkit.Allocated(func() { err = o.Unmarshal(a, data, dst.Interface()) })
				// A checked arena allocates more on its own account, outside the Limit.
				tooMuch := took > 6*testLimit && !a.Options().Checked || took > 16*testLimit
				if !errors.Is(err, quarry.ErrLimit) || !dst.Elem().IsZero() || tooMuch {
					t.Errorf("%s into %v with %+v: allocated %d bytes, zero %t, error %v", b.name, typ, o, took, dst.Elem().IsZero(), err)
				}
			}
		}
	}
}

func TestAnInterfaceThatHoldsAPointerDoesNotLiftTheLimit(t *testing.T) {
	dst, data := afterError[any]{Rest: new([]kilobyte)}, []byte(`{"N":"","Rest":`+array("{}", 30_000)+"}")
	var err error
	if took := testkit.Allocated(func() { err = Unmarshal(limited(testLimit), data, &dst) }); !errors.Is(err, quarry.ErrLimit) || took > testLimit {
		t.Errorf("allocated %d bytes, error %v", took, err)
	}
}

func TestDocumentsThatFitTheLimitAreDecoded(t *testing.T) {
	for doc, typ := range map[string]reflect.Type{
		array("{}", 3*700):                           reflect.TypeFor[[]kilobyte](),
		array("1", 2*90_000):                         reflect.TypeFor[[]int64](),
		`"` + strings.Repeat("a", 900_000) + `"`:     reflect.TypeFor[string](),
		`"` + strings.Repeat(`\n`, 900_000) + `"`:    reflect.TypeFor[string](),
		array(`"`+strings.Repeat("a", 500)+`"`, 8e5): reflect.TypeFor[[]string](),
		`{"A":"\"` + strings.Repeat("a", 300_000) + `\\n\""}`: reflect.TypeFor[struct {
			A string `json:",string"`
		}](),
		object("1", 5000):                           reflect.TypeFor[map[string]int](),
		`{"Unknown":` + array("0", 4e6) + "}":       reflect.TypeFor[kilobyte](),
		`{"N":"","Rest":` + array("{}", 1500) + "}": reflect.TypeFor[afterError[[]kilobyte]](),
	} {
		for _, o := range []Options{{}, {ArenaStrings: true}} {
			_, _ = agree(t, o, limited(testLimit), doc, reflect.New(typ).Interface(), reflect.New(typ).Interface())
		}
	}
}

func TestEveryLimitGivesTheValueOrErrLimit(t *testing.T) {
	const doc = `{"Name":"r\u00e9","Kids":[{"Name":"a"},{"Tags":{"k":{"Name":"b"}}},{},{},{}],"Next":{"Name":"n"}}`
	var want tree
	if err := reference(Options{}, []byte(doc), &want); err != nil {
		t.Fatal(err)
	}
	for _, o := range []Options{{}, {ArenaStrings: true}} {
		refusals := 0
		for limit := int64(1); limit <= 2500; limit += 3 {
			var got tree
			a := limited(limit)
			switch err := o.Unmarshal(a, []byte(doc), &got); {
			case errors.Is(err, quarry.ErrLimit) && reflect.DeepEqual(got, tree{}) && limit < 2400:
				refusals++
			case err != nil || !reflect.DeepEqual(got, want):
				t.Fatalf("Limit %d: got %+v, error %v", limit, got, err)
			}
			if used := a.Stats().Used; used > limit {
				t.Fatalf("Limit %d: %d bytes are used", limit, used)
			}
		}
		if refusals < 100 {
			t.Errorf("only %d limits were too small", refusals)
		}
	}
}

func TestStringsAndMapsCountTowardUsed(t *testing.T) {
	for doc, dst := range map[string]any{`"` + strings.Repeat("a", 100) + `"`: new(string), `{"a":1}`: new(map[string]any)} {
		a := arena.NewArena()
		if err := Unmarshal(a, []byte(doc), dst); err != nil || a.Stats().Used < 100 || a.Stats().Used > 500 {
			t.Errorf("%T: %d bytes are used, error %v", dst, a.Stats().Used, err)
		}
	}
}

// endless is a reader of spaces that counts them.
type endless struct{ n int }

func (e *endless) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = ' '
	}
	e.n += len(b)
	return len(b), nil
}

func TestUnmarshalReadStopsAtTheLimit(t *testing.T) {
	var r endless
	var err error
	took := testkit.Allocated(func() { err = UnmarshalRead(limited(testLimit), &r, new(any)) })
	if !errors.Is(err, quarry.ErrLimit) || r.n > testLimit+1 || took > 4*testLimit {
		t.Errorf("read %d bytes, allocated %d, error %v", r.n, took, err)
	}
}

func TestUnmarshalReadTakesAllOfTheReaderAsOneDocument(t *testing.T) {
	long := array(`"abc"`, 20_000)
	for _, doc := range []string{"", `["a"]`, `["a"] ["b"]`, `["a",1]`, `["a"`, long} {
		for _, r := range []io.Reader{iotest.OneByteReader(strings.NewReader(doc)), iotest.DataErrReader(strings.NewReader(doc))} {
			var got, want []string
			err, wantErr := UnmarshalRead(arena.NewArena(), r, &got), reference(Options{}, []byte(doc), &want)
			// The next call reuses the buffer.
			_ = UnmarshalRead(nil, strings.NewReader(strings.Repeat("x", len(doc))), new(any))
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
				t.Errorf("%.40s: got %.40q and %v, want %.40q and %v", doc, got, err, want, wantErr)
			}
		}
	}

	n := 7
	r := io.MultiReader(strings.NewReader("1"), iotest.ErrReader(errRefused))
	if err := UnmarshalRead(limited(testLimit), r, &n); !errors.Is(err, errRefused) || n != 7 {
		t.Errorf("after a failed read: %d, error %v", n, err)
	}
}

// A decoder that is quadratic in any of these shapes allocates a hundred times
// as much for the larger, or does not finish before the test times out.
func TestCostGrowsInProportionToTheInput(t *testing.T) {
	size := 60_000
	if testing.Short() {
		size /= 3
	}
	nest := func(open, closer string, n int) string {
		return array(strings.Repeat(open, 2000)+"null"+strings.Repeat(closer, 2000), n)
	}
	type delegates struct{ M map[both]int }
	type methods struct {
		K    keeper
		Next *methods
	}
	for _, c := range []struct {
		typ reflect.Type
		doc func(n int) string
	}{
		{reflect.TypeFor[[]int](), func(n int) string { return array("1", n) }},
		{reflect.TypeFor[[]tree](), func(n int) string { return array(`{"Kids":[{},{"Kids":[{}]}]}`, n) }},
		{reflect.TypeFor[[]tree](), func(n int) string { return nest(`{"Kids":[{},`, "]}", n) }},
		{reflect.TypeFor[[]methods](), func(n int) string { return nest(`{"K":1,"Next":`, "}", n) }},
		{reflect.TypeFor[[]delegates](), func(n int) string { return array(`{"M":{}}`, n/4) }},
		{reflect.TypeFor[tree](), func(n int) string { return "{" + strings.Repeat(`"Kids":[{},{},{}],`, n/18) + `"x":0}` }},
		{reflect.TypeFor[any](), func(n int) string { return nest(`[1,{"a":`, "}]", n) }},
		{reflect.TypeFor[any](), func(n int) string { return object("0", n/10) }},
		{reflect.TypeFor[string](), func(n int) string { return `"` + strings.Repeat(`é\n`, n) + `"` }},
		{reflect.TypeFor[float64](), func(n int) string { return "0." + strings.Repeat("1", n) }},
	} {
		perByte := func(n int) float64 {
			data, a := []byte(c.doc(n)), limited(1<<30)
			took := testkit.Allocated(func() {
				if err := Unmarshal(a, data, reflect.New(c.typ).Interface()); err != nil {
					t.Fatal(err)
				}
			})
			return float64(took+a.Stats().Used) / float64(len(data))
		}
		if small, large := perByte(size), perByte(10*size); large > 3*small+4 {
			t.Errorf("%.40s into %v: %.1f bytes for each byte of input, but %.1f at ten times the size", c.doc(1), c.typ, small, large)
		}
	}
}

func TestAForkSharesTheLimit(t *testing.T) {
	a := limited(testLimit)
	if err := Unmarshal(a.Fork(), []byte(array("{}", 30_000)), new([]kilobyte)); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("error %v", err)
	}
}
