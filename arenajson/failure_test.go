package arenajson

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// smallLimit is small, so that documents far past it are quick to read.
const smallLimit = 128 << 10

// staysNearTheLimit fails the test unless doc gets an error, having allocated
// no more than a few times the Limit.
func staysNearTheLimit(t *testing.T, name, doc string, dst any) {
	t.Helper()
	planFor(reflect.TypeOf(dst))
	_ = json.Unmarshal([]byte("{}"), reflect.New(reflect.TypeOf(dst).Elem()).Interface()) // fills its caches too
	data, a := []byte(doc), limited(smallLimit)
	var err error
	// A checked arena keeps a record of each value, outside the Limit.
	if took := testkit.Allocated(func() { err = Unmarshal(a, data, dst) }); err == nil || took > 8*smallLimit && !a.Options().Checked {
		t.Errorf("%s, %d bytes: allocated %d times the Limit, error %.60v", name, len(doc), took/smallLimit, err)
	}
}

func TestClearingAnOldValueWithADuplicateKeyDoesNotLiftTheLimit(t *testing.T) {
	type used struct {
		N       int
		Pointer *kilobyte
		Slice   []kilobyte
		Any     any
		Array   [1]any
	}
	maps := array(`{"":0}`, smallLimit)
	for name, members := range map[string]string{
		"a pointer":              strings.Repeat(`,"Pointer":null,"Pointer":{}`, 5000),
		"a slice, by null":       strings.Repeat(`,"Slice":null,"Slice":[{}]`, 5000),
		"a slice, by []":         strings.Repeat(`,"Slice":[],"Slice":[{}]`, 5000),
		"a pointer in an any":    `,"Any":null,"Any":` + maps,
		"an element of an array": `,"Array":[],"Array":[` + maps + "]",
	} {
		dst := used{Pointer: new(kilobyte), Slice: make([]kilobyte, 1), Any: new(int), Array: [1]any{new(int)}}
		staysNearTheLimit(t, name, `{"N":""`+members+"}", &dst)
	}

	held := used{Any: new(*kilobyte)}
	staysNearTheLimit(t, "a pointer behind an any", `{"Any":{},"N":""`+strings.Repeat(`,"Any":null,"Any":{}`, 5000)+"}", &held)
}

func TestOldValuesThatAreKeptCostNothing(t *testing.T) {
	dst := afterError[*[1000]kilobyte]{Rest: new([1000]kilobyte)}
	var typeError *json.UnmarshalTypeError
	if err := Unmarshal(limited(smallLimit), []byte(`{"N":"","Rest":[{}]}`), &dst); !errors.As(err, &typeError) {
		t.Errorf("error %v", err)
	}
}

// fussy has a field for each way in which a value can fail to suit its type.
type fussy struct {
	Deeper []fussy
	Int    int
	Float  float64
	String string
	Quoted int `json:",string"`
	Bytes  []byte
	Keys   map[int]int
	Flags  map[bool]int
	Any    any
	Time   time.Time
	Number json.Number
	Text   textByte
}

func TestManyErrorsDeepInADocumentDoNotLiftTheLimit(t *testing.T) {
	for _, member := range []string{
		`"Int":"1"`, `"Int":1.5`, `"Float":1e999`, `"String":1`, `"Quoted":1`, `"Quoted":"1x"`, `"Bytes":"x"`, `"Bytes":"===="`,
		`"Keys":{"x":1}`, `"Flags":{"true":1}`, `"Any":1e999`, `"Time":1`, `"Time":"x"`, `"Number":"x"`, `"Number":true`, `"Text":1`,
	} {
		for depth, n := range map[int]int{0: 20_000, 300: 300} {
			doc := strings.Repeat(`{"Deeper":[`, depth) + "{" + strings.Repeat(member+",", n) + member + "}" + strings.Repeat("]}", depth)
			staysNearTheLimit(t, member, doc, new(fussy))
		}
	}
	staysNearTheLimit(t, "inside an any", strings.Repeat("[", 500)+array("1e999", 3000)+strings.Repeat("]", 500), new(any))
}

func TestLongTokensInAFailingDocumentDoNotLiftTheLimit(t *testing.T) {
	for _, size := range []int{smallLimit / 16, smallLimit / 5, smallLimit * 9 / 10, 4 * smallLimit} {
		for _, fill := range []string{"1", "\x7f", "\xff"} {
			for _, doc := range []string{
				`{"Int":@}`, `{"Float":@}`, `{"Any":@}`, `{"Int":"@"}`, `{"Quoted":"@"}`, `{"Time":"@"}`, `{"Number":"x@"}`, `{"Bytes":"*@"}`,
				`{"Keys":{"@":1}}`, `{"Int":"","@":1}`, `{"@":x}`, `{"@"x`, `{"@":1x`, `[{"a":{"@":[x`, `{"@`,
			} {
				staysNearTheLimit(t, doc, strings.Replace(doc, "@", strings.Repeat(fill, size), 1), new(fussy))
			}
		}
	}
	staysNearTheLimit(t, "escaped keys", `{"Int":""`+strings.Repeat(`,"\n":0`, 2*smallLimit)+"}", new(fussy))
}

func TestOneErrorAmongManyGoodValuesIsReportedAsItIs(t *testing.T) {
	const good = `{"Int":1,"Float":1.5,"String":"a","Quoted":"1","Bytes":"AQ==","Any":2,"Number":"3","Text":"t"}`
	doc := strings.Repeat(`{"Deeper":[`, 300) + `{"Deeper":` + array(good, 10_000) + `,"Int":""}` + strings.Repeat("]}", 300)
	for _, doc := range []string{doc, doc[:len(doc)-1], array(good, 4*testLimit)[1:]} {
		if _, err := agree(t, Options{}, limited(testLimit/2), doc, new(fussy), new(fussy)); err == nil || errors.Is(err, quarry.ErrLimit) {
			t.Errorf("error %v", err)
		}
	}
}
