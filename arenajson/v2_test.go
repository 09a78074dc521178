//go:build goexperiment.jsonv2 && go1.27

package arenajson

import (
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// streamed decodes itself with the method that only v2 knows.
type streamed struct{ Raw []byte }

func (s *streamed) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	if s.Raw, err = dec.ReadValue(); string(s.Raw) == `"bad"` {
		return errRefused
	}
	return err
}

func TestAnEmbeddedMapCountsItsTextAndLeavesTheOtherFieldsLimited(t *testing.T) {
	var dst struct {
		Rest map[string]int `json:",embed"`
		List []kilobyte
	}
	for _, doc := range []string{object("1", 200_000), `{"a":1,"b":2,"LIST":` + array("{}", 100_000) + "}"} {
		data := []byte(doc)
		var err error
		if took := testkit.Allocated(func() { err = Unmarshal(limited(testLimit), data, &dst) }); !errors.Is(err, quarry.ErrLimit) || took > 6*testLimit {
			t.Errorf("%.20s: allocated %d bytes, error %v", doc, took, err)
		}
	}
}

func TestLongDelegatedValuesThatFitTheLimitAreDecoded(t *testing.T) {
	type target struct {
		Rest map[string]string `json:",embed"`
		From streamed
	}
	for _, key := range []string{"From", "other"} {
		_, _ = agree(t, Options{}, limited(testLimit), `{"`+key+`":"`+strings.Repeat("a", testLimit/2)+`"}`, new(target), new(target))
	}
}

func TestAMethodsSyntaxErrorStopsDecodingFromInsideADelegatedValue(t *testing.T) {
	agreeAs[struct {
		Before, After int
		Rest          map[string]nested `json:",embed"`
	}](t, `{"Before":"","x":"a","After":1}`)
}

func TestAnErrorKeepsTheRootThatAMethodGaveIt(t *testing.T) {
	type named struct{ From forwarded }
	agreeAs[named](t, `{"From":{"a":"x"}}`)
}

func TestTheFormatOptionIsRefusedAsEncodingJSONRefusesIt(t *testing.T) {
	type formatted struct {
		A []byte `json:",format:hex"`
	}
	for _, doc := range []string{`{"F":{}}`, `{"F":null}`, `{"F":1}`, `{"F":{"A":"00"}}`} {
		agreeAs[struct{ F formatted }](t, doc)
	}
}

// nested decodes itself with v2, whose errors encoding/json rewords.
type nested struct{ List []int }

func (n *nested) UnmarshalJSON(b []byte) error {
	switch string(b) {
	case "1":
		return errors.ErrUnsupported
	case `"a"`:
		b = b[1:] // for a syntax error, which stops decoding
	}
	return jsonv2.Unmarshal(b, &n.List)
}

// forwarded has the errors of its parts placed in the whole document.
type forwarded struct{ Parts map[string][]int }

func (f *forwarded) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return jsonv2.UnmarshalDecode(dec, &f.Parts)
}

func init() {
	leafTypes = append(leafTypes, reflect.TypeFor[streamed](), reflect.TypeFor[nested](), reflect.TypeFor[forwarded]())
}

func TestCrowdsOfDelegatedValuesAreDelegatedInRuns(t *testing.T) {
	type element struct {
		From   streamed
		Count  appender
		Nested nested
		Keys   map[float64][]int
	}
	const n, usual = 3000, `{"From":1,"Count":2}`
	deepest := strings.Repeat("[", scan.MaxDepth-2) + strings.Repeat("]", scan.MaxDepth-2)
	for _, odd := range []string{
		usual, "null", "1", `{"From":"bad"}`, `{"Nested":"a"}`, `{"Keys":{"1.5":[1,"x"]}}`, `{"Keys":{"x":[]}}`,
		`{"x":` + deepest + "}", `{"x":"` + strings.Repeat("x", 2*runBytes) + `"}`, `{"From":`,
	} {
		for _, at := range []int{3, crowdValues, 21, n - 1} {
			elements, members := slices.Repeat([]string{usual}, n), make([]string, n)
			elements[at] = odd
			for i, e := range elements {
				members[i] = fmt.Sprintf(`"%d": %s`, i, e)
			}
			list := "[" + strings.Join(elements, " , ") + "]"
			var got, want []element
			for range 2 { // the second time over old elements
				_, _ = agree(t, Options{}, arena.NewArena(), list, &got, &want)
			}
			agreeAs[map[float64]*element](t, "{"+strings.Join(members, ",")+"}")
		}
	}

	for doc, dst := range map[string]any{array(usual, n*len(usual)): new([]element), object(usual, n): new(map[string]element)} {
		for _, limit := range []int64{0, 1 << 30} {
			d, _ := newDecoder(limited(limit), Options{})
			reflect.ValueOf(dst).Elem().SetZero()
			if err := d.unmarshal([]byte(doc), dst); err != nil || (d.asks < n/20) != (limit == 0) {
				t.Errorf("%T with a Limit of %d: %d values were delegated alone, error %v", dst, limit, d.asks, err)
			}
		}
	}
}

func TestUnmarshalJSONFromIsDelegatedAlone(t *testing.T) {
	if how := agreeAs[[]struct{ A streamed }](t, `[{"A":[1, 2]},{"A":null}]`); how != delegated {
		t.Errorf("it was %s", how)
	}
}
